"""A kernel enters `files_in_use` whether it is loaded or compiled, so these tests need no empty cache."""

import shutil
import tempfile
from pathlib import Path

from platforms import needs_root
from robustness.processes import finish, run, start
from robustness.subjects import draw

import marey
from marey.jit import cache

NOBODY = 65534
WARMUP = "import sys; from marey.cli.main import main; sys.argv[1:] = ['warmup']; main()"


def test_nothing_is_compiled_after_a_warmup(tmp_path):
    script = """
        import importlib, pathlib, pickle, warnings
        import numpy as np
        import marey
        from marey.jit.cache import KernelCache, files_in_use

        marey.warmup()
        warm, package = set(files_in_use), pathlib.Path(marey.__file__).parent
        for source in package.rglob("*.py"):
            if "@kernel" in source.read_text():
                module = importlib.import_module(".".join(source.relative_to(package.parent).with_suffix("").parts))
                for name, member in vars(module).items():
                    if isinstance(getattr(member, "_cache", None), KernelCache) and not member.signatures:
                        print("warming.py must use", module.__name__, name)

        from gltf.test_fuzz import damage_data, test_damaged_files
        from robustness.subjects import draw, scene
        from raster.test_fuzz import test_awkward_scenes

        warnings.simplefilter("ignore")
        draw(), draw(pickle.loads(pickle.dumps(scene())))
        test_awkward_scenes(), test_damaged_files(pathlib.Path(), damage_data)
        robot = marey.figure()
        for name, background in ("a.mp4", "white"), ("a.webm", "transparent"), ("a.gif", "transparent"), ("a/", "red"):
            marey.record(robot, name, duration=0.1, size=(33, 17), background=background)
        marey.chronophotograph(robot, size=(32, 32))
        marey.Renderer((8, 8)).render_batch(robot, joint_values=np.zeros((2, len(robot.joint_names))))
        marey.Framebuffer(4, 4).fill_triangles(np.zeros((2, 3, 2), int), np.zeros((2, 3, 3)))
        marey.Framebuffer(4, 4).draw_lines(np.zeros((2, 2, 2), np.float32))
        print(*files_in_use.keys() - warm)
    """
    assert not run(script, cwd=tmp_path, MAREY_FUZZ_CASES=60)


@needs_root
def test_what_root_compiles_serves_a_user_who_can_write_nowhere():
    marey.warmup()
    with tempfile.TemporaryDirectory() as folder:
        (image := Path(folder)).chmod(0o755)
        (roots := image / "root" / "marey").mkdir(0o700, parents=True)
        for file in filter(None, cache.files_in_use.values()):
            shutil.copy(file, roots)
        prefix = f"import sys; sys.prefix = {folder!r}"
        _, said = finish(start(prefix, WARMUP, MAREY_CACHE_DIR=None, XDG_CACHE_HOME=roots.parent))
        assert f"{folder}/var/cache/marey" in said

        # This Python may lie where only root can read, so just the cache is used as the other user.
        script = f"""
            import os
            from marey.jit import cache
            from robustness.subjects import draw

            def as_nobody(method):
                def call(*arguments):
                    os.seteuid({NOBODY})
                    try:
                        return method(*arguments)
                    finally:
                        os.seteuid(0)
                return call

            cache._read, cache._is_safe_folder = as_nobody(cache._read), as_nobody(cache._is_safe_folder)
            print(draw(), *{{file and file.parent for file in cache.files_in_use.values()}})
        """
        shown = run(prefix, script, MAREY_CACHE_DIR=None, XDG_CACHE_HOME=None, HOME="/nonexistent")
        assert shown == f"{draw()} {folder}/var/cache/marey"


def test_the_command_fails_if_a_kernel_was_not_kept():
    _, said = finish(start("from marey.jit.cache import files_in_use; files_in_use['lost'] = None", WARMUP), 1)
    assert "MAREY_CACHE_DIR" in said
