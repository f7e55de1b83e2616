"""Small scenes, each for one rule of MuJoCo's classic renderer."""

from collections.abc import Callable
from typing import NamedTuple

import mujoco
import numpy as np
import pytest

WIDTH, HEIGHT = 120, 90

_ASSETS = """
<texture name="checks" type="2d" builtin="checker" width="30" height="20" rgb1="1 .9 .2" rgb2=".1 .3 .8" mark="edge"/>
<texture name="cube" type="cube" builtin="checker" width="16" height="96" rgb1="1 .4 .2" rgb2=".1 .7 .8" mark="cross"/>
<material name="checks" texture="checks" texrepeat="2 3"/>
<material name="uniform" texture="checks" texrepeat="2 3" texuniform="true"/>
<material name="cube" texture="cube"/>
<material name="uniform cube" texture="cube" texuniform="true"/>
<material name="mirror" reflectance=".6" rgba=".2 .3 .3 1"/>
<material name="glossy" specular="1" shininess=".1" emission=".2" rgba=".8 .3 .2 1"/>
<mesh name="wedge" vertex="-.3 -.3 -.2  .3 -.3 -.2  0 .4 -.2  0 0 .4"/>
<mesh name="mapped" vertex="-.3 -.3 -.2  .3 -.3 -.2  0 .4 -.2  0 0 .4" face="0 2 1  0 1 3  1 2 3  2 0 3"
      texcoord="0 0  1 0  1 1  .3 .8"/>
<mesh name="dented" vertex="-.3 -.3 0  .3 -.3 0  0 .4 0  0 0 .5  0 0 .3"
      face="0 2 4  2 1 4  1 0 4  0 1 3  1 2 3  2 0 3"/>
<hfield name="hills" nrow="3" ncol="4" size=".4 .3 .3 .1" elevation="0 1 .2 .5  .7 .1 1 0  .3 .9 0 .6"/>
"""
SKY = '<texture type="skybox" builtin="gradient" width="32" height="192" rgb1=".3 .5 .9" rgb2=".9 .6 .2" mark="cross"/>'
SPOT = '<light pos="1 -1 3" dir="-.3 .3 -1"/>'
SUN = '<light directional="true" pos="0 0 3" dir=".4 .2 -1" ambient=".1 .1 .2"/>'
FLOOR = '<geom type="plane" size="2 1.5 .2"/>'


def solids(look=""):
    kinds = (
        'type="sphere" size=".3"',
        'type="capsule" size=".15 .2"',
        'type="ellipsoid" size=".3 .15 .2"',
        'type="cylinder" size=".2 .25"',
        'type="box" size=".3 .2 .15"',
        'type="mesh" mesh="wedge"',
        'type="hfield" hfield="hills"',
        *['type="mesh" mesh="mapped"'] * ("cube" not in look),
    )
    return "".join(
        f'<geom {kind} pos="{index % 4 * 0.8 - 1.2} {index // 4 - 0.5} .3" euler="{20 * index} 25 10" {look}/>'
        for index, kind in enumerate(kinds)
    )


class Case(NamedTuple):
    world: str
    assets: str = ""
    visual: str = ""
    more: str = ""
    camera: str = 'pos=".3 -2.6 1.7" xyaxes="1 .1 0 0 .5 1"'
    flags: dict[str, bool] = {}  # noqa: RUF012
    options: dict[str, bool] = {}  # noqa: RUF012
    edit: Callable[[mujoco.MjvScene], None] | None = None
    since: int = 3

    def model(self):
        if mujoco.mj_version() < self.since * 1_000_000:
            pytest.skip(f"MuJoCo has this only from version {self.since}")
        return mujoco.MjModel.from_xml_string(f"""
            <mujoco><visual><quality shadowsize="512"/></visual><visual>{self.visual}</visual><statistic extent="2"/>
            <asset>{_ASSETS}{self.assets}</asset>
            <worldbody><camera name="eye" {self.camera}/>{self.world}</worldbody>{self.more}</mujoco>""")

    def show(self, renderer):
        data, option = mujoco.MjData(renderer.model), mujoco.MjvOption()
        mujoco.mj_forward(renderer.model, data)
        for name, value in self.options.items():
            option.flags[getattr(mujoco.mjtVisFlag, f"mjVIS_{name}")] = value
        for _ in range(2):  # An endless plane is centred on the camera of the update before.
            renderer.update_scene(data, "eye", option)
        for name, value in self.flags.items():
            renderer.scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{name}")] = value
        if self.edit:
            self.edit(renderer.scene)


def adding(*geoms):
    """An edit that adds geoms to a scene, each of a type and a size."""

    def add(scene):
        turn = np.empty(9)
        mujoco.mju_quat2Mat(turn, np.array([0.9, 0.3, 0.3, 0.1]))
        for index, (name, size) in enumerate(geoms):
            geom, kind = scene.geoms[scene.ngeom], getattr(mujoco.mjtGeom, f"mjGEOM_{name}")
            place = np.array([(index + 0.5) * 3 / len(geoms) - 1.5, 0, 0.5])
            mujoco.mjv_initGeom(geom, kind, np.array(size, float), place, turn, np.float32([0.9, 0.5, index / 4, 1]))
            geom.segid, geom.objid, geom.objtype, geom.category = (
                scene.ngeom,
                100 + index,
                0,
                mujoco.mjtCatBit.mjCAT_DECOR,
            )
            scene.ngeom += 1

    return add


def setting(**values):
    def edit(scene):
        for name, value in values.items():
            setattr(scene, name, value)

    return edit


_ENDLESS = '<geom type="plane" size="0 0 .1" material="uniform"/>'
_LOW = 'pos="0 -3 .8" xyaxes="1 0 0 0 .1 1"'
_MIRROR = '<geom type="plane" size="2 1.5 .2" material="mirror"/>'
_GLASS = "".join(
    f'<geom type="{kind}" size=".5 .4 .3" pos="{x} {y} .4" rgba="{rgba}"/>'
    for kind, x, y, rgba in (
        ("box", 0, 0, "1 0 0 .4"),
        ("sphere", 0.3, -0.5, "0 1 0 .3"),
        ("cylinder", -0.3, 0.4, "0 0 1 .7"),
    )
)
_ARM = """<site name="a" pos="-1 0 1" size=".1"/>
          <body pos="0 0 .6" name="arm"><joint/><geom size=".2 .3" type="capsule"/>
          <site name="b" pos=".8 0 0" type="box" size=".1 .1 .2" rgba="0 1 0 .5"/></body>"""
_CLOTH = """<flexcomp name="cloth" type="grid" count="4 3 1" spacing=".5 .5 .5" pos="0 0 .6" euler="20 0 0" radius=".05"
            material="checks" dim="2"><edge equality="true"/></flexcomp>"""
_SKIN = """<deformable><skin material="checks" vertex="-1 0 .2  1 0 .2  1 .3 1.2  -1 -.3 1.2" face="0 1 2  0 2 3"
           texcoord="0 0  1 0  1 1  0 1"><bone body="arm" bindpos="0 0 .5" bindquat="1 0 0 .2" vertid="0 1 2 3"
           vertweight="1 1 1 1"/></skin></deformable>"""

CASES = {
    "headlight": Case(FLOOR + solids()),
    "no light": Case(FLOOR + solids(), visual='<headlight active="0"/>'),
    "spot light": Case(SPOT + FLOOR + solids('material="glossy"')),
    "fading light": Case('<light pos="0 -.5 1.5" attenuation=".3 .2 .4" cutoff="70" exponent="2"/>' + FLOOR + solids()),
    "two shadows": Case(SPOT + SUN + FLOOR + solids()),
    "coarse shadows": Case(SUN + FLOOR + solids(), visual='<quality shadowsize="48"/><map shadowclip=".6"/>'),
    "light among solids": Case('<light directional="true" pos="0 0 .35" dir=".1 0 -1"/>' + FLOOR + solids()),
    "no shadows": Case(SPOT + SUN + FLOOR + solids(), flags={"SHADOW": False}),
    "geoms that cast none": Case(SPOT + FLOOR + solids('castshadow="false"'), since=4),
    "ten lights": Case(
        "".join(f'<light pos="{x / 4 - 1} 0 2" diffuse=".1 {x / 50} .1" castshadow="false"/>' for x in range(10))
        + FLOOR
    ),
    "twins": Case(SUN + FLOOR + solids('rgba=".5 0 0 1"') + solids('rgba="0 .4 0 1"')),
    "coarse shapes": Case(SPOT + FLOOR + solids(), visual='<quality numslices="5" numstacks="4" numquads="1"/>'),
    "one sample": Case(SPOT + FLOOR + solids(), visual='<quality offsamples="0"/>'),
    "pictures": Case(SPOT + FLOOR.replace("/>", ' material="checks"/>') + solids('material="checks"')),
    "uniform pictures": Case(FLOOR.replace("/>", ' material="uniform"/>') + solids('material="uniform"')),
    "cube maps": Case(FLOOR.replace("/>", ' material="cube"/>') + solids('material="cube"')),
    "uniform cube maps": Case(solids('material="uniform cube"')),
    "sRGB": Case(
        solids('material="srgb"'),
        """<texture name="srgb" type="2d" builtin="checker" width="8" height="8" rgb1=".9 .5 .2" colorspace="sRGB"/>
           <material name="srgb" texture="srgb"/>""",
    ),
    "textures off": Case(_ENDLESS + solids('material="cube"'), options={"TEXTURE": False}),
    "half-endless plane": Case(SPOT + '<geom type="plane" size="0 1 .1" material="uniform"/>'),
    "sky and haze": Case(
        SUN + _ENDLESS + solids(), SKY, '<rgba haze=".9 .2 .5 1"/><map haze=".5" zfar="6"/>', camera=_LOW
    ),
    "no haze": Case(_ENDLESS, SKY, '<map zfar="6"/>', camera=_LOW, flags={"HAZE": False}),
    "no sky": Case(_ENDLESS, SKY, camera=_LOW, flags={"SKYBOX": False}),
    "fog": Case(
        SPOT + _MIRROR + solids() + _GLASS,
        SKY,
        '<rgba fog=".5 .6 .7 1"/><map fogstart="1" fogend="2.5"/>',
        flags={"FOG": True},
    ),
    "mirror": Case(SPOT + _MIRROR + solids('material="glossy"') + _GLASS),
    "mirror on a box": Case(
        SUN + '<geom type="box" size="1.5 1 .1" pos="0 0 .1" material="mirror"/>' + _MIRROR + solids()
    ),
    "no reflection": Case(_MIRROR + solids(), flags={"REFLECTION": False}),
    "see-through": Case(SPOT + FLOOR + solids() + _GLASS),
    "both sides": Case(FLOOR + _GLASS, flags={"CULL_FACE": False}),
    "additive": Case(FLOOR + _GLASS, flags={"ADDITIVE": True}),
    "floor from below": Case(SPOT + _MIRROR + solids(), camera='pos="0 -2.6 -1" xyaxes="1 0 0 0 -.5 1"'),
    "orthographic": Case(
        SPOT + _MIRROR + solids('material="checks"'),
        camera='pos=".3 -2.6 1.7" xyaxes="1 .1 0 0 .5 1" projection="orthographic" fovy="2.5"',
    ),
    "intrinsics": Case(
        FLOOR + solids(),
        camera='pos="0 -3 2" xyaxes="1 0 0 0 .5 1" resolution="120 90" sensorsize=".04 .03" focalpixel="90 120"'
        ' principalpixel="15 -10"',
    ),
    "convex hulls": Case(
        '<geom type="mesh" mesh="dented" pos="0 -1 1" euler="-90 0 0"/>', options={"CONVEXHULL": True}
    ),
    "sites and tendons": Case(
        SPOT + FLOOR + _ARM, more='<tendon><spatial width=".04"><site site="a"/><site site="b"/></spatial></tendon>'
    ),
    "decor": Case(
        SPOT + FLOOR + _ARM, options=dict.fromkeys(["JOINT", "COM", "INERTIA", "LIGHT", "TRANSPARENT"], True)
    ),
    "skin": Case(SPOT + FLOOR + _ARM, more=_SKIN),
    "flex": Case(SPOT + FLOOR + _CLOTH),
    "flex of two materials": Case(
        SPOT + FLOOR + _CLOTH.replace('"checks"', f'"{"checks glossy glossy " * 4}"'),
        options={"FLEXVERT": True},
        since=4,
    ),
    "flex frame": Case(SPOT + FLOOR + _CLOTH, options={"FLEXSKIN": False, "FLEXVERT": True, "FLEXEDGE": True}),
    "arrows": Case(SPOT + FLOOR, edit=adding(*((name, (0.1, 0.1, 1.5)) for name in ("ARROW", "ARROW1", "ARROW2")))),
    "flat geoms": Case(
        SPOT + FLOOR,
        edit=adding(
            ("TRIANGLE", (0.6, 0.8, 0)), ("DISC", (0.4, 0, 0)), ("DISC", (0.4, 0.2, 0)), ("PLANE", (0.3, 0.4, 1))
        ),
        since=4,
    ),
    "lines": Case(SPOT + _MIRROR, edit=adding(("LINE", (3, 0, 1)), ("LINEBOX", (0.3, 0.2, 0.3)), ("LINE", (1, 0, 1)))),
    "wireframe": Case(
        FLOOR + solids(), SKY, '<quality numslices="6" numstacks="4" numquads="1"/>', flags={"WIREFRAME": True}
    ),
    "segment colours": Case(FLOOR + solids(), visual='<quality offsamples="0"/>', flags={"SEGMENT": True}),
    "depth as grey": Case(FLOOR + solids(), visual='<quality offsamples="0"/><map znear=".7"/>', flags={"DEPTH": True}),
    "stereo": Case(SPOT + FLOOR + solids(), visual='<global ipd=".5"/>', edit=setting(stereo=2)),
    "frame": Case(FLOOR, edit=setting(framewidth=4, framergb=(1, 0.5, 0))),
    "transformed": Case(
        SPOT + _MIRROR + solids(),
        SKY,
        edit=setting(enabletransform=1, translate=(0.1, 0.2, 0), rotate=(0.96, 0, 0, 0.28), scale=0.7),
    ),
}
