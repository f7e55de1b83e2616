import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.sax.saxutils import escape

import pytest
import xacro
from model_files.samples import binary_stl, joint, link, robot
from numpy.testing import assert_allclose

import marey
from marey.formats import markup
from marey.formats.errors import LoadWarning
from marey.formats.robots import expressions
from marey.formats.robots.macros import expand
from marey.formats.robots.packages import Packages

pytestmark = pytest.mark.filterwarnings("error")


def named_by(expression):
    return robot(link(escape("${" + expression + "}", {'"': "&quot;"})))


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(expressions, "STEPS", 20_000)


def test_a_file_expands_as_it_does_in_ros(write):
    write("limits.yaml", "arm: {reach: !degrees 90, sizes: [1, !millimeters 2*4], 'items': 3}")
    write(
        "parts/a.xacro", robot('<xacro:property name="p" value="7"/><xacro:macro name="m"><in p="${p}"/></xacro:macro>')
    )
    path = write(
        "r.xacro",
        robot("""
        <xacro:arg name="count" default="3"/>
        <xacro:property name="late" value="${early * 2}"/><xacro:property name="early" value="1.5"/>
        <xacro:property name="type" default="mine"/>
        <xacro:property name="data" value="${xacro.load_yaml('limits.yaml')}"/>
        <xacro:include filename="parts/*.xacro" ns="part"/><xacro:include filename="absent.xacro" optional="true"/>
        <xacro:macro name="loop" params="n late:=^ words:='a b' sum:=^|4 *one **many">
          <xacro:if value="${n > 0}">
            <row n="${n}" text="${words}_${late}_${sum}"><xacro:insert_block name="one"/></row>
            <xacro:loop n="${n - 1}"><xacro:insert_block name="one"/><x/></xacro:loop>
          </xacro:if>
          <xacro:unless value="${n}"><xacro:insert_block name="many"/></xacro:unless>
        </xacro:macro>
        <xacro:loop n="$(arg count)"><one/><many><a/></many></xacro:loop>
        <xacro:part.m/>
        <value a="${data.arm.reach}" b="${data['arm']['sizes'][1]}" c="${part.p + len(data.arm.sizes)}" d="${type}"
               e="$(optenv MAREY_NOT_SET 1 2)" f="$${kept}" g="$(eval count * 2)" h="${xacro.tokenize('a, b')}"/>"""),
    )

    def flat(text):
        return [(each.tag, dict(each.items())) for each in markup.parse(text).all(".//*")]

    expected = flat(xacro.process_file(str(path)).documentElement.toxml())
    assert flat(expand(path, Packages(path, {}), {})) == expected
    assert len(expected) == 8


@pytest.mark.parametrize(
    "expression",
    [
        "-pi / 2 + radians(30) * math.sqrt(2) ** 3 // 1 % 5",
        "1 < 2 <= 2 != 3 and not None is None or 'b' in 'abc'",
        "'left' if min(3, 4, key=abs) == 3 else 1 / 0",
        "' '.join(map(str, sorted([3, 1, *range(2)], reverse=True)[1:]))",
        "[a * b for a, b in python.zip([1, 2], (3, 4)) if a > 1]",
        "python.sum(float(x) for x in '1 2.5'.split())",
        "'%s_%.2f' % ('a', 0.5) + 'x-y'.replace('-', '').upper()",
        "list(dict(a=1, **dict(b=2)).items())",
        "[1, 2, 3].pop(0) + round(2.567, 1) + (6 & 3)",
        "python.type(1.5) == float and python.isinstance('', str)",
        "'{0}_{name:>4}'.format(1, name='a') + f'{1 / 3:.2f}{\"a\"!r}' + str({k: 1 for k in {'a'}})",
    ],
)
def test_expressions_mean_what_they_do_in_python(expression):
    interpreter = expressions.Interpreter()
    names = vars(math) | {"math": math, "python": __import__("builtins")}
    assert interpreter.evaluate(expression, interpreter.symbols) == eval(expression, names)


ESCAPES = [
    "open(MARK, 'w')",
    "__import__('os').mkdir(MARK)",
    "[x.__class__ for x in [1]]",
    "(lambda: ().__class__.__base__.__subclasses__())()",
    "(x for x in [1]).gi_frame.f_back.f_builtins['open'](MARK, 'w')",
    "python.vars(xacro.load_yaml)",
    "xacro.load_yaml.__globals__",
    "python.type('A', (), dict())",
    "python.type(1).mro()",
    "math.root",
    "str.format('%c0.real%c' % (123, 125), 1)",
    "('%c0.real%c' % (123, 125)).format(1)",
    "'a'.upper.func",
    "(x := 1)",
    "[1 for xacro.arg in [1]]",
    "xacro.load_yaml('code.yaml')",
]


@pytest.mark.parametrize("expression", ESCAPES)
def test_an_expression_cannot_reach_python(load, write, tmp_path, expression):
    mark = tmp_path / "mark"
    write("code.yaml", f"!!python/object/apply:os.mkdir ['{mark}']")
    expression = expression.replace("MARK", repr(str(mark)))
    write("unit.yaml", f'!degrees "{expression}"')
    for text in (named_by(expression), named_by("xacro.load_yaml('unit.yaml')")):
        with pytest.raises(marey.LoadError):
            load("r.xacro", text)
    assert not mark.exists()


@pytest.mark.parametrize(
    "expression",
    [
        "9 ** 9 ** 9",
        "'a' * 10 ** 12",
        "10 ** 12 * b'a'",
        "[[0] * 9999] * 9999",
        "list(range(10 ** 12))",
        "[0 for a in range(9999) for b in range(9999) if False]",
        "'%999999999999d' % 1",
        "'%((a))999999999999d' % dict([('(a)', 1)])",
        "'a'.zfill(10 ** 12)",
        "('a' * 50000).replace('a', 'a' * 50000)",
        "round(1, -10 ** 12)",
        "list(map(round, [1], [-10 ** 12]))",
    ],
)
def test_an_expression_cannot_exhaust_the_machine(load, small_budget, expression):
    with pytest.raises(marey.LoadError, match="limit"):
        load("r.xacro", named_by(expression))


@pytest.mark.parametrize(
    ("first", "step", "use"),
    [
        (
            '<xacro:macro name="m0"><a/></xacro:macro>',
            '<xacro:macro name="m{1}"><xacro:m{0}/><xacro:m{0}/></xacro:macro>',
            "<xacro:m40/>",
        ),
        (
            '<xacro:property name="p0" value="ha"/>',
            '<xacro:property name="p{1}" value="${{p{0}}}${{p{0}}}"/>',
            link("${p40}"),
        ),
    ],
)
def test_doubling_is_stopped(load, small_budget, first, step, use):
    with pytest.raises(marey.LoadError, match="limit"):
        load("r.xacro", robot(first, *(step.format(n, n + 1) for n in range(40)), use))


@pytest.mark.parametrize(
    "step", ["a{1}: &a{1} [*a{0}, *a{0}]", "a{1}: &a{1} {{<<: [*a{0}, *a{0}], c: *a{0}, d: *a{0}}}"]
)
def test_doubling_yaml_is_stopped(load, write, small_budget, step):
    write("a.yaml", "\n".join(["a0: &a0 {b: 1}", *(step.format(n, n + 1) for n in range(40))]))
    with pytest.raises(marey.LoadError, match="limit"):
        load("r.xacro", named_by("xacro.load_yaml('a.yaml')"))


def test_includes_and_meshes_come_from_neighbouring_packages(load, write):
    write("ws [1]/tools-main/package.xml", "<package><name>tools</name></package>")
    write("ws [1]/tools-main/m.stl", binary_stl())
    write("ws [1]/tools-main/tool.xacro", robot(link("tool", '<mesh filename="file://$(find tools)/m.stl"/>')))
    parts = '<xacro:include filename="$(find tools)/tool.xacro"/>', "<gazebo>$(find not_installed)/a.yaml</gazebo>"
    assert load("ws [1]/arm/urdf/r.urdf", robot(*parts)).triangle_count == 1


ARM = robot(
    '<xacro:arg name="reach" default="1"/><xacro:arg name="hand" default="true"/>',
    link("a") + link("b") + joint("j", "fixed", "a", "b", '<origin xyz="$(arg reach) 0 0"/>'),
    '<xacro:if value="$(arg hand)">' + link("c") + joint("k", "revolute", "b", "c") + "</xacro:if>",
)


def test_arguments_replace_defaults(load):
    assert load("r.xacro", ARM).joint_names == ["k"]
    model = load("r.xacro", ARM, arguments={"reach": 2.5, "hand": False})
    assert model.joint_names == []
    assert_allclose(model.find("b").position, (2.5, 0, 0))
    with pytest.raises(marey.LoadError, match="no argument 'raech'; did you mean 'reach'"):
        load("r.xacro", ARM, arguments={"raech": 2})
    for name, text in ("r.xacro", ARM), ("r.urdf", robot(link("a"))):
        with pytest.warns(LoadWarning, match="does not use the arguments 'gazebo'"):
            load(name, text, arguments={"gazebo": True})


def test_minidom_is_left_as_it_was(write):
    code = "import sys, marey; from xml.dom.minidom import Element as E; before = dict(vars(E)); "
    code += "marey.load(sys.argv[1]); print(vars(E) == before, 'xacro' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, write("r.xacro", ARM)]).split() == [b"True", b"False"]


def test_threads_do_not_share_arguments_and_the_library_is_untouched(write):
    path, before = write("r.xacro", ARM), dict(vars(xacro))
    with ThreadPoolExecutor(4) as pool:
        models = pool.map(lambda reach: marey.load(path, arguments={"reach": reach}), range(8))
        assert [model.find("b").position[0] for model in models] == list(range(8))
    assert vars(xacro) == before


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ('<xacro:include filename="r.xacro"/>', "nested too deeply"),
        ('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>', "macro 'm': it is nested too deeply"),
        ('<xacro:include filename="$(find absent)/a.xacro"/>', "package 'absent' was not found"),
        ('<xacro:include filename="https://robots.invalid/a.xacro"/>', "never uses the network"),
        ('<xacro:include filename="entity.xacro"/>', "entity.xacro: line 1.*entities are refused"),
        ('<xacro:macro name="m"><a b="${width}"/></xacro:macro><xacro:m/>', "macro 'm': name 'width' is not defined"),
        (f'<xacro:macro name="m" params="a:={"b" * 60}\'"/><xacro:m/>', "Undefined parameters"),
        (link("$(arg side)"), "'side' has no default"),
        (link("$(command ls)"), "is not one of"),
        ('<xacro:macro name="m"/>', "only defines macros"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(load, write, part, message):
    write("entity.xacro", '<!DOCTYPE r [<!ENTITY a "b">]><robot/>')
    with pytest.raises(marey.LoadError, match=f"r.xacro: .*{message}"):
        load("r.xacro", robot(part))


def test_properties_and_includes_from_before_the_prefix_was_needed(load, write):
    write("sizes.xacro", robot('<property name="side" value="4"/>'))
    text = robot('<include filename="sizes.xacro"/>', link("a", '<box size="${side} 1 1"/>'))
    assert load("r.xacro", text).bounds()[1, 0] == 2
