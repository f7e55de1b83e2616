"""Input past a limit, or a header that claims more than its file holds, is refused before anything is spent on it."""

import io
import json
import struct
import sys
import zipfile
import zlib

import numpy as np
import pytest
from model_files.samples import dae, link, robot
from motion_files.samples import npy
from robustness.processes import run

from marey import limits

MANY = 90_000_000
"""Within the limits, but gigabytes if it were believed."""
JOINT = "JOINT a { OFFSET 0 0 1 CHANNELS 1 Xrotation "


def gltf(**fields):
    return json.dumps({"asset": {"version": "2.0"}} | fields)


def gltf_positions(count, **fields):
    return gltf(
        nodes=[{"mesh": 0}],
        meshes=[{"primitives": [{"attributes": {"POSITION": 0}}]}],
        accessors=[{"type": "VEC3", "componentType": 5126, "count": count, **fields}],
        bufferViews=[{"buffer": 0, "byteLength": 3}],
        buffers=[{"byteLength": 3, "uri": "data:;base64,AAAA"}],
    )


def ply(form, vertices, faces=0, rest=b""):
    header = f"ply\nformat {form} 1.0\nelement vertex {vertices}\n" + "".join(f"property float {a}\n" for a in "xyz")
    return f"{header}element face {faces}\nproperty list int int vertex_indices\nend_header\n".encode() + rest


def bvh(frames=1, joints=0):
    tree = f"ROOT r {{ OFFSET 0 0 0 CHANNELS 1 Xrotation {JOINT * joints}{'} ' * joints}}}"
    return f"HIERARCHY {tree}\nMOTION\nFrames: {frames}\nFrame Time: 1\n0\n"


def png(side):
    chunks = b"IHDR" + struct.pack(">IIBBxxx", side, side, 8, 6), b"IDAT" + zlib.compress(bytes(99)), b"IEND"
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def zipped(contents, claimed=None):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("joints.npy", contents)
        archive.filelist[0].file_size = claimed or len(contents)
    return stream.getvalue()


LYING_ARRAY = npy(np.zeros((1, 9, 3))).replace(b"(1, 9, 3), }      ", b"(9000000, 9, 3), }")
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
DOUBLINGS = "".join(f'<xacro:macro name="m{n + 1}"><xacro:m{n}/><xacro:m{n}/></xacro:macro>' for n in range(40))
FILES = {
    "count.stl": (bytes(80) + struct.pack("<I", MANY) + bytes(50), "90,000,000"),
    "vertices.ply": (ply("binary_little_endian", MANY), "claims"),
    "text.ply": (ply("ascii", MANY, rest=b"0 0 0\n"), "claims"),
    "corners.ply": (ply("binary_little_endian", 1, 1, bytes(12) + struct.pack("<i", 2**31 - 1)), "claims"),
    "index.obj": ("v 0 0 0\nf 1 1 2000000000\n", "no vertex"),
    "nesting.dae": (dae(nodes="<node>" * limits.NESTING + "</node>" * limits.NESTING), "nesting"),
    "entities.urdf": (f'<!DOCTYPE r [<!ENTITY e0 "x">{ENTITIES}]><robot name="&e10;"/>', "entit"),
    "doubling.xacro": (robot('<xacro:macro name="m0"><a/></xacro:macro>', DOUBLINGS, "<xacro:m40/>"), "limit"),
    "power.xacro": (robot(link("${9**9**9}")), "limit"),
    "length.glb": (struct.pack("<4sIII4s", b"glTF", 2, 2**32 - 1, 2**32 - 99, b"JSON") + b"{}", "claims"),
    "count.gltf": (gltf_positions(MANY, bufferView=0), "needs"),
    "zeros.gltf": (gltf_positions(MANY), "limit"),
    "triangles.gltf": (gltf_positions(3 * limits.TRIANGLES + 3), "limit"),
    "nodes.gltf": (gltf(nodes=[{}] * (limits.NODES + 1)), "limit"),
    "nesting.gltf": (gltf(nodes=[*({"children": [n + 1]} for n in range(limits.NESTING + 1)), {}]), "nesting"),
    "frames.bvh": (bvh(frames=limits.FRAMES + 1), "limit"),
    "nesting.bvh": (bvh(joints=limits.NESTING + 1), "limit"),
    "frames.csv": ("a_x,a_y,a_z\n" + "\n0" * (limits.FRAMES + 1000), "limit"),
    "nesting.json": ("[" * 10**6, "nested"),
    "shape.npy": (LYING_ARRAY, "claims"),
    "shape.npz": (zipped(LYING_ARRAY), "claims"),
    "claim.npz": (zipped(LYING_ARRAY, claimed=2 * 10**9), "claims"),
    "bytes.npz": (zipped(LYING_ARRAY, claimed=limits.FILE_BYTES + 1), "limit"),
}
CALLS = {
    "marey.load('bytes.stl')": "limit",
    "marey.Texture('side.png')": "limit",
    "marey.Texture('claim.png')": "claims",
    "marey.Texture(np.broadcast_to(np.uint8(0), (16385, 16385, 3)))": "limit",
    "marey.Renderer((8193, 1))": "limit",
    "marey.Framebuffer(10**5, 10**5)": "limit",
    "marey.sphere(segments=10**5)": "limit",
    "marey.Geometry(np.zeros((3, 3)), np.broadcast_to(0, (10**8 + 1, 3)))": "limit",
    "marey.Points(np.broadcast_to(0.0, (3 * 10**8 + 1, 3)))": "limit",
    "marey.record(marey.figure(), 'a.mp4', duration=1e9)": "limit",
    "marey.figure().clips['walk'].resample(1e9)": "limit",
} | {f"marey.load({name!r})": cause for name, (_, cause) in FILES.items()}

CAPPED = """
    import json, resource, warnings
    import numpy as np
    import marey

    for name in marey.__all__:
        getattr(marey, name)
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 500 * 2**20,) * 2)
    outcomes = {}
    warnings.simplefilter("ignore")
    for call in json.load(open("calls.json")):
        try:
            outcomes[call] = "accepted", repr(eval(call))
        except Exception as error:
            refused = isinstance(error, ValueError) and not isinstance(error.__context__, MemoryError)
            outcomes[call] = "refused" if refused else repr(error), str(error)
    print(json.dumps(outcomes))
"""


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """What each call does in a process that has 500 MB to spare."""
    folder = tmp_path_factory.mktemp("limits")
    files = {name: contents for name, (contents, _) in FILES.items()}
    files |= {"side.png": png(limits.TEXTURE_SIDE + 1), "claim.png": png(13_000), "calls.json": json.dumps(list(CALLS))}
    for name, contents in files.items():
        (folder / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    with (folder / "bytes.stl").open("wb") as sparse:
        sparse.truncate(limits.FILE_BYTES + 1)
    return json.loads(run(CAPPED, cwd=folder))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_excess_is_refused_under_a_memory_cap(outcomes):
    wrong = {
        call: (outcome, message)
        for call, (outcome, message) in outcomes.items()
        if outcome != "refused" or CALLS[call] not in message or "malformed" in message
    }
    assert not wrong
