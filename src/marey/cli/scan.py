"""`marey scan`."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from marey import inputs
from marey.cli import flags
from marey.cli.console import counted, say
from marey.cli.flags import flag
from marey.cli.options import Loading, Motion, Viewpoint
from marey.files import save_together

if TYPE_CHECKING:
    from marey.rendering.lidar import Lidar
    from marey.scene.graph.node import Node


def _angles(text: str) -> tuple[float, ...]:
    return tuple(map(flags.number, text.lower().replace("x", " ").replace(",", " ").split()))


@dataclass(frozen=True)
class LidarFlags:
    """Where the lidar is, and what beams it has."""

    link: str | None = flag(
        "--link", metavar="NODE", help="A link that carries it, and whose frame the next two are in."
    )
    at: tuple[float, ...] | None = flag(
        "--at", type=flags.point, metavar="X,Y,Z", help="Its place. Default: the link's origin, or facing the model."
    )
    target: tuple[float, ...] | None = flag(
        "--target", type=flags.point, metavar="X,Y,Z", help="What its +X points at."
    )
    pattern: str = flag(
        "--pattern", type=flags.one_of("spinning", "grid", "rosette"), default="spinning", help="Default: spinning."
    )
    beams: tuple[int, int] | None = flag(
        "--beams", type=flags.size, metavar="WxH", help="Columns and rows. Default: 1024x32 if spinning, or 600x125."
    )
    elevations: tuple[float, ...] | None = flag(
        "--elevations", type=_angles, metavar="DEGREES", help="If spinning: LOWEST,HIGHEST, or each laser's."
    )
    azimuths: tuple[float, ...] | None = flag(
        "--azimuths", type=_angles, metavar="FROM,TO", help="If spinning: the sweep, in degrees."
    )
    fov: tuple[float, ...] | None = flag(
        "--fov", type=_angles, metavar="WxH", help="A grid's or rosette's field of view. Default: 120x25."
    )
    near: float | None = flag("--near", type=flags.number, metavar="METRES", help="The least range.")
    far: float | None = flag("--far", type=flags.positive, metavar="METRES", help="The greatest range.")
    noise: float = flag(
        "--noise", type=flags.number, default=0.0, metavar="METRES", help="A range's standard deviation."
    )
    dropout: float = flag("--dropout", type=flags.number, default=0.0, metavar="SHARE", help="Returns that are lost.")
    seed: int = flag("--seed", type=click.IntRange(0), default=0, metavar="N", help="Of the noise. Default: 0.")


@click.command(cls=flags.Command)
@click.argument("files", metavar="MODEL...", nargs=-1, required=True)
@click.option("-o", "--output", "outputs", multiple=True, required=True, metavar="OUT", help="A .ply or .npz, or both.")
@click.option("--time", type=flags.number, metavar="SECONDS", help="The moment of the motion. Default: 0.")
@click.option("--axes", type=flags.one_of("world", "lidar"), default="world", help="Of the points. Default: world.")
@flags.takes(loading=Loading, motion=Motion, lidar=LidarFlags)
def scan(
    files: tuple[str, ...],
    outputs: tuple[str, ...],
    time: float | None,
    axes: str,
    loading: Loading,
    motion: Motion,
    lidar: LidarFlags,
) -> None:
    """Scan a model with a lidar, into a point cloud or a range image.

    \b
      marey scan panda.urdf -o panda.ply
      marey scan warehouse.xml --link mast --beams 2048x64 --far 100 --noise 0.02 -o scan.npz
    """
    for output in outputs:
        if not flags.holds_arrays(output):
            raise click.UsageError(f"cannot write {output!r}: name a .ply or .npz file")
    others = ("--fov",) if lidar.pattern == "spinning" else ("--elevations", "--azimuths")
    if unused := [name for name in flags.given(lidar) if name in others]:
        raise click.UsageError(f"{unused[0]} is not for --pattern {lidar.pattern}")

    from marey.cli.staging import load_models, with_motions
    from marey.rendering.noise import Noise

    noise = Noise(lidar.noise, dropout=lidar.dropout)
    with inputs.recording():  # so that no output can replace an input
        loaded = with_motions(load_models(files, loading), motion, Viewpoint(), None)
        if time is not None and not loaded.clips:
            raise click.UsageError("--time needs a motion, and the model has none of its own: give --motion")
        for model, clip in loaded.clips.items():
            model.pose(clip, time or 0.0)
        found = _placed(loaded.subject, lidar).scan(loaded.subject)
        found = found if noise == Noise() else found.with_noise(noise, seed=lidar.seed)
        save_together(dict.fromkeys(outputs, partial(found.save, axes=axes)))
    if not (returns := int((found.ids > 0).sum())):
        say("Warning: no beam met anything: see --at, --target, --near and --far")
    say(f"Wrote {', '.join(outputs)}: {counted(returns, 'point')}")


def _lidar(given: LidarFlags) -> "Lidar":
    from marey.rendering.lidar import Lidar

    options: dict[str, Any] = {"near": given.near, "far": given.far}
    if given.pattern == "spinning":
        options |= dict(zip(("columns", "channels"), given.beams or (), strict=False))
        options |= {"elevation_degrees": given.elevations, "azimuth_degrees": given.azimuths}
    else:
        options |= {"size": given.beams, "fov_degrees": given.fov, "pattern": given.pattern}
    options = {name: value for name, value in options.items() if value is not None}
    return Lidar.spinning(**options) if given.pattern == "spinning" else Lidar.solid_state(**options)


def _placed(subject: "Node", given: LidarFlags) -> "Lidar":
    """With no place, it stands where the automatic camera would, and by default its beams span what that one sees."""
    from marey.scene.cameras.camera import Camera

    if given.at or given.link:
        lidar = _lidar(given)
        lidar.position = given.at or (0, 0, 0)
    else:
        camera = Camera.looking_at(subject)
        half = math.degrees(camera.fov_y or 0) / 2
        sweeps = {"elevations": given.elevations or (-half, half), "azimuths": given.azimuths or (-half, half)}
        lidar = _lidar(replace(given, fov=given.fov or (2 * half, 2 * half), **sweeps))  # type: ignore[arg-type]
        lidar.position = camera.position
        lidar.look_at(camera.position + camera.forward)
    if given.target:
        lidar.look_at(given.target)
    if given.link:
        subject.find(given.link).add(lidar)
    return lidar
