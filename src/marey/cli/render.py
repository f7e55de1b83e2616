"""`marey render`."""

from pathlib import PurePath

import click

from marey import inputs
from marey.cli import flags
from marey.cli.options import Composition, Loading, Looks, Motion, Picture, Sensors, VideoFlags, Viewpoint
from marey.files import expanded


@click.command(cls=flags.Command)
@click.argument("files", metavar="MODEL...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="OUT",
    help="A picture (.png, .jpg), arrays (.npz), a point cloud (.ply), a video (.mp4, .webm, .gif, .mov) or a folder "
    "for PNG frames. A picture may go to several.",
)
@flags.takes(
    loading=Loading,
    motion=Motion,
    looks=Looks,
    viewpoint=Viewpoint,
    video=VideoFlags,
    composition=Composition,
    picture=Picture,
    sensors=Sensors,
)
def render(
    files: tuple[str, ...],
    outputs: tuple[str, ...],
    loading: Loading,
    motion: Motion,
    looks: Looks,
    viewpoint: Viewpoint,
    video: VideoFlags,
    composition: Composition,
    picture: Picture,
    sensors: Sensors,
) -> None:
    """Draw a model and its motion, as a picture or a video.

    MODEL is a robot (URDF, xacro, MJCF), a character or a mesh (glTF, FBX, DAE, OBJ, STL, PLY), or a human motion
    (BVH, C3D, TRC, or arrays of joints, vertices or SMPL parameters). Several models, or one with several motions,
    stand side by side.

    \b
      marey render panda.urdf -o panda.png
      marey render panda.urdf --motion reach.csv -o panda.mp4
      marey render panda.urdf --motion measured.csv --ghost planned.csv --plot 'panda_joint*' -o ghost.mp4
      marey render panda.urdf --motion reach.csv --calibration lab.yaml --background lab.mp4 -o overlay.mp4
      marey render walk.bvh --poses 8 -o walk.png
    """
    written = [*outputs, *filter(None, (sensors.depth, sensors.ids, sensors.masks))]
    if not written:
        raise click.UsageError("say where the result goes, such as -o out.png or -o out.mp4")
    _check_apart(written)
    is_video = _is_video(outputs)
    if is_video:
        unused = [*flags.given(picture), *["--with"] * bool(sensors.extras)]
    else:
        unused = [*flags.given(video), *["--masks"] * bool(sensors.masks)]
    if unused := [name for name in unused if name != "--fps"]:  # which is also the rate of a table's rows
        kinds = ("a picture", "a video") if is_video else ("a video", "a picture")
        raise click.UsageError(f"{unused[0]} is for {kinds[0]}, but {written[0]} is {kinds[1]}")
    if sensors.extras and not any(map(flags.holds_arrays, outputs)):
        raise click.UsageError("--with needs an output that can hold it, such as -o out.npz")
    if is_video and (files_named := [name for name in written[1:] if PurePath(name).suffix.lower() == ".png"]):
        raise click.UsageError(f"{files_named[0]} is for a picture: a video's depth, ids and masks go to folders")
    if sensors.depth_unit and not sensors.depth:
        raise click.UsageError("--depth-unit needs --depth")

    from marey.cli.staging import load_models, with_motions, without_forces

    with inputs.recording():  # so that no output can replace an input
        models = load_models(files, loading)
        loaded = with_motions(
            models, without_forces(motion, composition), viewpoint, video.fps, arrange=composition.arrange
        )
        if is_video:
            from marey.cli.videos import save_video, video_options

            save_video(loaded, outputs[0], video_options(loaded, motion, looks, viewpoint, video, composition), sensors)
        else:
            from marey.cli.pictures import draw_picture, save_picture

            frame = draw_picture(loaded, motion, looks, viewpoint, composition, picture, sensors)
            save_picture(frame, loaded, outputs, looks, viewpoint, sensors)


def _is_video(outputs: tuple[str, ...]) -> bool:
    from marey.rendering.saving import PICTURES, suffix_of

    stills = (*PICTURES, ".npz", ".ply")
    others = [output for output in outputs if suffix_of(output) not in stills]
    if not others:
        return False
    from marey.video.writer import is_video_path

    for output in others:
        if not (output and is_video_path(output)):
            raise click.UsageError(
                f"cannot write {output!r}: name a {', '.join(stills)}, .mp4, .webm, .gif or .mov file, "
                "or a folder for frames"
            )
    if len(outputs) > 1:
        raise click.UsageError(f"{others[0]} is a video, so it must be the only output")
    return True


def _check_apart(written: list[str]) -> None:
    taken = set()
    for name in written:
        if (path := expanded(name).resolve()) in taken:
            raise click.UsageError(f"cannot write {name}: it is already an output")
        taken.add(path)
