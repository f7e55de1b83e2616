"""The flags that commands share. This module is plain data, so that `--help` loads no NumPy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import click

from marey.cli import flags
from marey.cli.flags import flag

VIEWS = ("front", "back", "left", "right", "top", "bottom", "iso")


@dataclass(frozen=True)
class Loading:
    """How to read the models. `up` and `scale` are given once for all of them, or once for each."""

    up: tuple[str, ...] = flag(
        "--up", multiple=True, type=flags.axis, metavar="AXIS", help="The file's up axis: x, y, z, -x, -y or -z."
    )
    scale: tuple[float, ...] = flag(
        "--scale", multiple=True, type=flags.positive, metavar="FACTOR", help="Metres in the file's unit: 0.001 for mm."
    )
    packages: tuple[tuple[str, str], ...] = flag(
        "--package", multiple=True, type=flags.assignment, metavar="NAME=FOLDER", help="Where a ROS package is."
    )
    arguments: tuple[tuple[str, str], ...] = flag(
        "--arg", multiple=True, type=flags.assignment, metavar="NAME=VALUE", help="An argument of a xacro file."
    )
    collision: bool = flag("--collision", is_flag=True, help="Show a robot's collision shapes, not its visuals.")
    mesh_up: str | None = flag(
        "--mesh-up", type=flags.axis, metavar="AXIS", help="The up axis of a robot's glTF and DAE meshes."
    )
    body: str | None = flag("--body", metavar="FILE", help="What plays a human motion: mannequin, or your SMPL file.")
    source_fps: float | None = flag(
        "--source-fps", type=flags.positive, metavar="N", help="The rate of a file of joints, markers or vertices."
    )
    skeleton: str | None = flag(
        "--skeleton", metavar="NAME", help="Whose joints they are: smpl, smplx, kit, coco, h36m, mediapipe..."
    )
    bone_size: float | None = flag(
        "--bone-size", type=flags.positive, metavar="FACTOR", help="Thicker or thinner bones and markers. Default: 1."
    )


@dataclass(frozen=True)
class Motion:
    """What moves the models. `sources`, `episodes` and `clips` are given once for all of them, or once for each."""

    sources: tuple[str, ...] = flag(
        "--motion", multiple=True, metavar="LOG", help="A log of joint values, or a human motion such as a BVH."
    )
    clips: tuple[str, ...] = flag(
        "--clip", multiple=True, metavar="NAME", help="One of the model's clips, by name or number. Default: the first."
    )
    joints: tuple[tuple[str, float], ...] = flag(
        "--joint", multiple=True, type=flags.named_number, metavar="NAME=VALUE", help="Hold a pose, and play no clip."
    )
    degrees: bool = flag("--degrees", is_flag=True, help="Joint angles are in degrees, not radians.")
    rate: float | None = flag(
        "--motion-fps", type=flags.positive, metavar="N", help="Rows a second, in a file with no times. Default: --fps."
    )
    quaternion_order: str | None = flag(
        "--quaternion-order",
        type=flags.one_of("xyzw", "wxyz"),
        help="For a moving base whose columns do not say.",
    )
    episodes: tuple[str, ...] = flag(
        "--episode", multiple=True, metavar="N", help="By number or name. Default: the first, or in a batch, all."
    )
    topics: tuple[str, ...] = flag(
        "--topic", multiple=True, metavar="NAME", help="A bag's JointState topic. Default: /joint_states."
    )
    keys: tuple[str, ...] = flag(
        "--key", multiple=True, metavar="NAME", help="The array of joint values. Several are put side by side."
    )
    column_names: Sequence[str | None] | Mapping[str, str | None] | None = flag(
        "--joints", type=flags.column_names, metavar="A,B,...", help="A joint for each column, or OLD=NEW. - skips one."
    )
    joint_order: str | None = flag(
        "--joint-order",
        type=flags.one_of("file", "depth-first", "breadth-first"),
        metavar="ORDER",
        help="Of columns without names: file, depth-first (MuJoCo) or breadth-first (Isaac).",
    )
    rescale: tuple[tuple[str, str], ...] = flag(
        "--rescale",
        multiple=True,
        type=flags.rescaling,
        metavar="NAME=HOW",
        help="A column's unit, FACTOR[,OFFSET], or the LOW:HIGH of its joint's limits. Takes *.",
    )
    base: str | None = flag(
        "--base", metavar="SOURCE", help="What moves the base: a bag's tf or odom, a topic, an array, or none."
    )
    clock: str | None = flag(
        "--clock", type=flags.one_of("header", "receipt"), help="A bag's times. Default: header, if they are sound."
    )
    start: float | None = flag(
        "--start", type=flags.number, metavar="SECONDS", help="Leave out the motion before this."
    )
    end: float | None = flag("--end", type=flags.positive, metavar="SECONDS", help="Leave out the motion after this.")


@dataclass(frozen=True)
class Looks:
    """How the picture is drawn. A field that is named after an option of `Renderer` is passed on to it."""

    size: tuple[int, int] | None = flag("--size", type=flags.size, metavar="WxH", help="In pixels. Default: 1280x720.")
    style: str | None = flag(
        "--style",
        type=flags.one_of("solid", "flat", "wireframe", "hidden-line", "edges"),
        metavar="STYLE",
        help="solid, flat, wireframe, hidden-line or edges.",
    )
    background: str | None = flag(
        "--background",
        type=flags.background,
        metavar="WHAT",
        help="A colour, TOP:BOTTOM for a gradient, transparent, a photograph, or footage such as clip.mp4.",
    )
    environment: str | None = flag(
        "--environment",
        metavar="WHAT",
        help="Light from all around: studio, overcast, sunset, a colour, or an HDR or EXR panorama.",
    )
    backdrop: bool = flag("--backdrop", is_flag=True, help="Show the environment as the background.")
    exposure: float | None = flag("--exposure", type=flags.number, metavar="STOPS", help="1 doubles the light.")
    tone_mapping: str | None = flag(
        "--tone-mapping", type=flags.one_of("none", "neutral"), help="neutral keeps highlights from burning out."
    )
    floor: str | None = flag(
        "--floor",
        type=flags.one_of("chequered", "plain", "shadow"),
        metavar="STYLE",
        help="chequered, plain, or shadow for only the shadows on it.",
    )
    no_floor: bool = flag("--no-floor", is_flag=True, help="Leave out the floor.")
    floor_height: float | None = flag(
        "--floor-height", type=flags.number, metavar="METRES", help="The floor's Z. Default: where the model stands."
    )
    no_shadows: bool = flag("--no-shadows", is_flag=True, help="Leave out shadows.")
    samples: int | None = flag(
        "--samples", type=click.Choice([1, 4, 8]), metavar="N", help="Anti-aliasing: 1, 4 or 8. Default: 4."
    )
    quality: str | None = flag(
        "--quality", type=flags.one_of("fast", "photo"), help="photo traces the paths of light. Default: fast."
    )
    paths: int | None = flag(
        "--paths", type=click.IntRange(1), metavar="N", help="A photo's effort for each pixel. Default: 64."
    )
    axes: tuple[str, ...] = flag("--axes", multiple=True, metavar="NODE", help="Show a node's axes. Takes * and ?.")
    captions: tuple[str, ...] = flag(
        "--caption",
        multiple=True,
        metavar="TEXT",
        help="Text for the top left corner, or once for each of several models or panels.",
    )
    backend: str | None = flag(
        "--backend",
        type=flags.one_of("software", "opengl", "auto"),
        help="auto takes OpenGL if there is a GPU. Default: software.",
    )
    threads: int | None = flag("--threads", type=click.IntRange(1), metavar="N", help="Default: every usable core.")


@dataclass(frozen=True)
class Viewpoint:
    """Where the camera is, and what lens it has."""

    view: str | None = flag(
        "--view",
        type=flags.one_of(*VIEWS),
        metavar="NAME",
        help="front, back, left, right, top, bottom or iso.",
    )
    azimuth: float | None = flag("--azimuth", type=flags.number, metavar="DEGREES", help="Round from +X toward +Y.")
    elevation: float | None = flag("--elevation", type=flags.number, metavar="DEGREES", help="Up from the horizon.")
    zoom: float | None = flag("--zoom", type=flags.positive, metavar="FACTOR", help="Magnify the framed view.")
    orthographic: bool = flag("--orthographic", is_flag=True, help="Use parallel rays.")
    eye: tuple[float, ...] | None = flag(
        "--eye",
        type=flags.point,
        metavar="X,Y,Z",
        help="Put the camera here. With --camera, it and --target are in that link's frame.",
    )
    target: tuple[float, ...] | None = flag(
        "--target", type=flags.point, metavar="X,Y,Z", help="What --eye looks at. Default: the model's centre."
    )
    fov: float | None = flag("--fov", type=flags.positive, metavar="DEGREES", help="The vertical field of view.")
    view_height: float | None = flag(
        "--view-height",
        type=flags.positive,
        metavar="METRES",
        help="Use parallel rays, and see this much of the scene.",
    )
    node: str | None = flag("--camera", metavar="NODE", help="A camera in the file, or a link to hang the camera on.")
    calibration: str | None = flag(
        "--calibration", metavar="FILE", help="K, distortion and perhaps extrinsics, as calibrators save them."
    )
    calibration_camera: str | None = flag(
        "--calibration-camera", metavar="NAME", help="Which camera, if the calibration has several."
    )


@dataclass(frozen=True)
class VideoFlags:
    """The pace of a video, and how its camera moves."""

    fps: float | None = flag(
        "--fps", type=flags.positive, metavar="N", help="Default: the motion's own rate if it is 20 to 60, or else 30."
    )
    duration: float | None = flag("--duration", type=flags.positive, metavar="SECONDS", help="Default: the motion's.")
    loop: bool = flag("--loop", is_flag=True, help="Repeat a motion that ends before the video does.")
    turntable: bool = flag("--turntable", is_flag=True, help="Go once round the model. The default if nothing moves.")
    follow: str | None = flag("--follow", metavar="NODE", help="Travel with a node, or with a model by its name.")
    crf: int | None = flag(
        "--crf",
        type=click.IntRange(0, 63),
        metavar="N",
        help="Lower is sharper and larger. Default: 21, or 24 for WebM.",
    )


@dataclass(frozen=True)
class Composition:
    """What a video adds to its models, and how it is laid out. A picture with any of these is a frame of that video."""

    colors: tuple[str, ...] = flag(
        "--color",
        multiple=True,
        type=flags.color,
        metavar="COLOR",
        help="Paint all models, or each. own leaves one as it is.",
    )
    opacities: tuple[float, ...] = flag(
        "--opacity", multiple=True, type=click.FloatRange(0, 1), metavar="SHARE", help="Of all models, or of each."
    )
    outline: bool = flag("--outline", is_flag=True, help="Draw round the models. Over footage, draw only that.")
    ghost: str | None = flag("--ghost", metavar="MOTION", help="A file or a clip, which a see-through copy plays.")
    ghost_key: str | None = flag("--ghost-key", metavar="NAME", help="The ghost's --key, such as action.")
    ghost_color: str | None = flag("--ghost-color", type=flags.color, metavar="COLOR", help="Default: orange.")
    ghost_opacity: float | None = flag(
        "--ghost-opacity", type=click.FloatRange(0, 1), metavar="SHARE", help="Default: 0.42."
    )
    trails: tuple[str, ...] = flag("--trail", multiple=True, metavar="NODE", help="Draw a node's path.")
    trail_duration: float | None = flag(
        "--trail-duration", type=flags.positive, metavar="SECONDS", help="How much of it. Default: 1,000 frames."
    )
    arrows: tuple[tuple[str, str], ...] = flag(
        "--arrow",
        multiple=True,
        type=flags.assignment,
        metavar="NODE=X,Y,Z",
        help="Show a force at a node, from columns or an array of the log, or of FILE:X,Y,Z.",
    )
    arrow_scale: float | None = flag(
        "--arrow-scale",
        type=flags.positive,
        metavar="METRES",
        help="For each unit of force. Default: to suit the model.",
    )
    local: bool = flag("--arrow-local", is_flag=True, help="Forces are in their nodes' axes, not the world's.")
    stream: str | None = flag(
        "--stream", metavar="CAMERA", help="Draw over a camera of the --motion log, or LOG[:CAMERA] of another."
    )
    offset: float | None = flag(
        "--footage-offset", type=flags.number, metavar="SECONDS", help="When in the footage the motion starts."
    )
    measured: str | None = flag(
        "--footage-depth",
        metavar="PATH",
        help="Measured depth, which hides the render: PNGs, NPY, a video or a stream.",
    )
    measured_unit: float | None = flag(
        "--footage-depth-unit", type=flags.positive, metavar="METRES", help="Default: 0.001, or 1 for floats."
    )
    depth_margin: float | None = flag(
        "--footage-depth-margin", type=flags.number, metavar="METRES", help="How much nearer it must be. Default: 0.03."
    )
    camera_path: str | None = flag("--camera-path", metavar="FILE", help="A calibration with a camera for each frame.")
    arrange: str | None = flag(
        "--arrange", type=flags.one_of("row", "grid", "together"), help="How several models stand. Default: row."
    )
    also: tuple[str, ...] = flag(
        "--also", multiple=True, metavar="CAMERA", help="One more panel, from a view, a node or a calibration."
    )
    beside: tuple[str, ...] = flag(
        "--beside", multiple=True, metavar="FOOTAGE", help="One more panel, with a video, or a camera as for --stream."
    )
    columns: int | None = flag("--columns", type=click.IntRange(1), metavar="N", help="Panels in a row.")
    plots: tuple[str, ...] = flag("--plot", multiple=True, metavar="JOINT", help="Plot a joint's value. Takes * and ?.")


@dataclass(frozen=True)
class Picture:
    """Which moment a picture shows, or which several."""

    time: float | None = flag("--time", type=flags.number, metavar="SECONDS", help="The moment to show. Default: 0.")
    poses: int | None = flag(
        "--poses", type=click.IntRange(1, 1000), metavar="N", help="Show the whole motion, as N fading poses."
    )
    times: tuple[float, ...] | None = flag(
        "--times", type=flags.numbers, metavar="S,S,...", help="Show the poses of these moments, in place of --poses."
    )
    ramp: tuple[str, ...] | None = flag(
        "--ramp", type=flags.ramp, metavar="FIRST:LAST", help="Paint the poses in colours that run between these."
    )
    fade: bool | None = flag("--fade/--no-fade", default=None, help="Fade earlier poses. Default: with no --ramp.")
    ground_paths: tuple[str, ...] = flag(
        "--ground-path", multiple=True, metavar="NODE", help="With --poses, draw a node's path on the floor."
    )
    strips: bool = flag("--strips", is_flag=True, help="With --poses, give each model or motion a strip of its own.")
    spread: bool | None = flag(
        "--spread/--no-spread", default=None, help="Move the poses apart. Default: if piled up, with no --trail."
    )


@dataclass(frozen=True)
class Sensors:
    """What is saved besides its colour."""

    depth: str | None = flag(
        "--depth", metavar="PATH", help="Save depth as a 16-bit PNG, or a video's as a folder of them."
    )
    depth_unit: float | None = flag(
        "--depth-unit", type=flags.positive, metavar="METRES", help="One step of that PNG. Default: 0.001."
    )
    ids: str | None = flag("--ids", metavar="PATH", help="Save each pixel's id in the same way.")
    masks: str | None = flag(
        "--masks", metavar="FOLDER", help="For a video, save a black and white mask of each frame."
    )
    extras: tuple[str, ...] = flag(
        "--with",
        multiple=True,
        type=flags.one_of("linear", "normals", "faces", "barycentrics"),
        help="More for an NPZ, beside colour, depth and ids.",
    )


@dataclass(frozen=True)
class Dataset:
    """The cameras of a data set, each of which sees every pose, what varies it, and its labels."""

    views: int | None = flag("--views", type=click.IntRange(1), metavar="N", help="A ring of N cameras. Default: 1.")
    cameras: tuple[str, ...] = flag(
        "--cameras", multiple=True, metavar="PATH", help="A calibration with extrinsics, or a folder of them."
    )
    depth_unit: float | None = flag(
        "--depth-unit",
        type=flags.positive,
        metavar="METRES",
        help="One step of the depth PNGs. Default: 0.001, or more if needed.",
    )
    depth_noise: float | None = flag(
        "--depth-noise", type=flags.positive, metavar="METRES", help="The standard deviation of errors in depth."
    )
    vary: str | None = flag(
        "--vary", metavar="SCRIPT.py", help="Run this script, and call its vary(model, random) for each pose."
    )
    count: int | None = flag("--count", type=click.IntRange(1), metavar="N", help="How many times to call it.")
    seed: int | None = flag("--seed", type=click.IntRange(0), metavar="N", help="Of variation and noise. Default: 0.")
    annotate: bool = flag("--annotate", is_flag=True, help="Save each object's pose, keypoints, boxes and masks.")
    classes: tuple[tuple[str, str], ...] = flag(
        "--class", multiple=True, type=flags.assignment, metavar="NAME=NODE", help="A class of objects. Takes * and ?."
    )
    coco: bool = flag("--coco", is_flag=True, help="Also save the annotations in COCO's format.")
    bop: bool = flag("--bop", is_flag=True, help="Also save the data set in BOP's format.")
