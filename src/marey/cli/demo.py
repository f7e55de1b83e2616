"""`marey demo`."""

import click

from marey.cli import flags
from marey.cli.options import Composition, Looks, Motion, Sensors, VideoFlags, Viewpoint


@click.command(cls=flags.Command)
@click.option("-o", "--output", default="marey-demo.mp4", show_default=True, metavar="FILE", help="The video to write.")
@click.option("--fps", type=flags.positive, default="30", show_default=True, metavar="N", help="Frames a second.")
@flags.takes(looks=Looks)
def demo(output: str, fps: float, looks: Looks) -> None:
    """Record the built-in figure walking and waving."""
    from marey.cli.staging import LoadedSubject
    from marey.cli.videos import save_video, video_options
    from marey.motion.box_robot import figure
    from marey.video.writer import check_video_path

    check_video_path(output)
    robot = figure()
    show = robot.clips["walk"].then(robot.clips["wave"], fade=0.4, travel=True)
    loaded, video = LoadedSubject(robot, {robot: show}, [robot]), VideoFlags(fps=fps, follow=robot.name)
    save_video(loaded, output, video_options(loaded, Motion(), looks, Viewpoint(), video, Composition()), Sensors())
