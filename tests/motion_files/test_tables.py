import math
import re
import warnings

import numpy as np
import pytest
from motion_files.samples import TABLE, TIMES, VALUES, played
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import marey
from marey.formats.errors import LoadWarning

ROWS = TABLE.splitlines()
BARE = "".join(row.partition(",")[2] + "\n" for row in ROWS[1:])
EUROPEAN = TABLE.replace(",", ";").replace(".", ",")


def each_row(change, rows=ROWS):
    return "".join(change(row) + "\n" for row in rows)


SAVED = {
    "plain": TABLE,
    "other order": each_row(lambda row: ",".join(reversed(row.split(",")))),
    "windows": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "old mac": TABLE.replace("\n", "\r"),
    "unicode text": TABLE.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": each_row(lambda row: '"' + row.replace(";", '","') + '"', EUROPEAN.splitlines()),
    "aligned with spaces": each_row(lambda row: "".join(f"{cell:>10}" for cell in row.split(","))),
    "padded": TABLE.replace(",", " , "),
    "separator hint": "sep=;\n" + EUROPEAN,
    "titles": "Reach, take 2,,,\n2024,,,\ntime,12:30,,\n,,,\n" + TABLE,
    "title in another encoding": "Bewegung für Arm\n".encode("cp1252") + TABLE.encode(),
    "empty rows": TABLE.replace("\n", "\n,,,\n\n"),
    "margins": each_row(lambda row: f",{row},,"),
    "closing note": TABLE + "\nExported on Monday,,,\n",
    "comments": "# " + TABLE.replace("\n0.5", "\n# contact\n0.5"),
    "letter case": TABLE.replace("time,shoulder,elbow", "Time,SHOULDER,Elbow"),
    "true minus signs": TABLE.replace("-", "\N{MINUS SIGN}"),
    "pandas index": "".join(f"{index - 1 if index else ''},{row}\n" for index, row in enumerate(ROWS)),
    "joined logs": "\n".join([*ROWS[:2], ROWS[0], *ROWS[2:]]),
    "units in labels": TABLE.replace(ROWS[0], "time [s],shoulder (rad),elbow_rad,slide (m)"),
    "a row of units": TABLE.replace(ROWS[0], ROWS[0] + "\ns,rad,rad,m"),
    "a date for the time": re.sub(r"(?m)^(?=\d)", "170000000", TABLE),
    "velocities and a fixed joint": each_row(lambda row: row + (",elbow_vel,mount" if "time" in row else ",9,0")),
    "remarks": each_row(lambda row: row + (",Remarks" if "time" in row else ',"slow, then fast"' * ("-" in row))),
    "a row of units with gaps": TABLE.replace(ROWS[0], ROWS[0] + "\n-,[rad],,-"),
    "clock times": re.sub(r"(?m)^(?=\d)", "1:59:0", TABLE),
    "ISO dates": re.sub(r"(?m)^(?=\d)", "2024-05-01 13:02:0", TABLE),
    "numbered joints": TABLE.replace(ROWS[0], "sim_time,q1,q2 (rad),q3"),
    "rostopic": '"%time",field.header.seq,Field.Name0,field.name1,field.name2,field.position0,field.position1,'
    "field.position2,field.velocity0\n"
    + "".join(
        f"{10**18 + int(time * 1e9)},7,slide,shoulder,elbow,{slide},{shoulder},{elbow},9\n"
        for time, (shoulder, elbow, slide) in zip(TIMES, VALUES, strict=True)
    ),
    "PlotJuggler": each_row(lambda row: row + (",/joint_states/header/stamp" if "time" in row else ",5")),
    "prefixes": TABLE.replace(ROWS[0], "t,shoulder.pos,q_elbow,/joint_states/slide/position"),
}


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_people_save_them_give_the_same_unclamped_motion(save, arm, form):
    clip = marey.load_motion(save("reach.csv", SAVED[form]), arm)
    assert (clip.name, clip.duration) == ("reach", 1.25)
    assert_allclose(played(arm, clip, TIMES), VALUES)


@pytest.mark.parametrize("header", ["", "shoulder,elbow,slide\n", "0,1,2\n", "A walk\n"])
def test_rows_without_times_play_at_the_given_rate(save, arm, header):
    path, said = save("a.csv", header + BARE), []
    assert marey.load_motion(path, arm).duration == pytest.approx(2 / 30)
    clip = marey.load_motion(path, arm, fps=4, report=said.append)
    assert_allclose(played(arm, clip, [0, 0.25, 0.5]), VALUES)
    assert [text.endswith("shoulder, elbow, slide") for text in said] == ([] if "elbow" in header else [True])


def test_a_count_of_frames_places_the_rows(save, arm):
    clip = marey.load_motion(save("a.csv", "frame,elbow\n10,0\n30,1\n"), arm, fps=10)
    assert_allclose(played(arm, clip, [1]), [(0, 0.5, 0)])


@pytest.mark.parametrize(
    ("header", "degrees"),
    [("time_ms,elbow,slide_mm", True), ("time (ms),elbow (°),slide [mm]", False), ("t_ms,Elbow °,slide_mm", False)],
)
def test_units_become_seconds_radians_and_metres(save, arm, header, degrees):
    clip = marey.load_motion(save("a.csv", f"{header}\n0,0,0\n500,90,250\n"), arm, degrees=degrees)
    assert clip.duration == 0.5
    assert_allclose(played(arm, clip, [0.5]), [(0, math.pi / 2, 0.25)])


def test_degrees_leave_sliding_joints_and_named_units_alone(save, arm):
    clip = marey.load_motion(save("a.csv", "shoulder_rad,elbow,slide\n1,180,2\n"), arm, degrees=True)
    assert_allclose(played(arm, clip, [0]), [(1, math.pi, 2)])


def test_degrees_that_are_not_declared_are_read_by_the_limits(save, arm):
    with pytest.warns(LoadWarning, match="read as degrees"):
        clip = marey.load_motion(save("a.csv", "elbow\n90\n"), arm)
    assert_allclose(played(arm, clip, [0]), [(0, math.pi / 2, 0)])


TURN = Rotation.from_euler("xyz", (0.1, 0.2, 0.3))
X, Y, Z, W = TURN.as_quat()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"base_x,base_y,base_z,base_qw,base_qx,base_qy,base_qz,elbow\n1,2,3,{W},{X},{Y},{Z},0.5", {}),
        (f"x,y,z,qx,qy,qz,qw,elbow\n1,2,3,{X},{Y},{Z},{W},0.5", {"quaternion_order": "wxyz"}),
        ("root_pos_x,root_pos_y,root_pos_z,roll,pitch,yaw,elbow\n1,2,3,0.1,0.2,0.3,0.5", {}),
        (f"1,2,3,{X},{Y},{Z},{W},0,0.5,0", {"quaternion_order": "xyzw"}),
        (f"1,2,3,{W},{X},{Y},{Z},0,0.5,0", {"quaternion_order": "wxyz"}),
    ],
)
def test_the_base_moves(save, arm, text, options):
    assert_allclose(played(arm, marey.load_motion(save("a.csv", text), arm, **options), [0]), [(0, 0.5, 0)])
    assert_allclose(arm.find("a").world_position, np.add((1, 2, 3), TURN.apply((0, 0, 1))))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        (ROWS[0], "no rows"),
        ("Reach\n" + TABLE.replace("elbow", "elbw"), "line 2: .*'elbw'; did you mean 'elbow'"),
        ("sholder,elbw\n1,2\n", "line 1: .*did you mean 'shoulder'"),
        ("elbow,Elbow\n1,2\n", "name the same thing"),
        ("time\n0\n1\n", "no column names a joint"),
        ("elbow (mm)\n1\n", "not a unit of angle"),
        ("shoulder,elbow (°)\n1,2\n".encode("cp1252"), "line 1: .*not UTF-8"),
        (TABLE.replace("7.75", "1e308"), "line 3: column 'elbow' holds '1e308'"),
        (TABLE.replace("7.75", "7_5"), "line 3: column 'elbow' holds '7_5'"),
        (TABLE.replace("\n0.5", "\n#N/A"), "line 3: column 'time' has no value"),
        (TABLE.replace("7.75", "7,75"), "line 3: it has 5 cells.*decimal marks"),
        (TABLE[:-8], "line 4: column 'slide' is empty"),
        (TABLE.replace("1.25", "0.1"), "line 4: the time must increase"),
        (TABLE.replace("slide", ""), "line 1: column 4 holds values but has no name"),
        (EUROPEAN.replace("7,75", "7.750"), "line 3: '7.750'.*decimal mark"),
        ("time,elbow\n170000000000,0\n170000000020,1\n", "name its unit"),
        ("1,2\n3,4\n", "2 columns without names, but the model takes 3"),
        ("0,0,0,0,0,0,1,1,2,3\n", "order is not named"),
        ("elbow,x,y,z\n1,2,3,4\n", "line 1: 'x' could be the base's or a tool's"),
        ("hand/x,hand/y\n1,2\n", "no column names a joint: it has hand/x"),
        ("shoulder,slide,elbw\n1,2,\n1,2,3\n", "did you mean 'elbow'"),
        ("#DIV/0!,2,3\n1,2,3\n", "line 1: column 1 holds '#DIV/0!'"),
        ("qx,qy,qz,elbow\n0,0,0,1\n", "lacks qw"),
        ("qx,qy,qz,qw\n0,0,0,1\n0,0,0,0\n", "line 3: .*length 0"),
    ],
)
def test_a_fault_is_reported_with_its_file_and_place(save, arm, text, message):
    with pytest.raises(marey.LoadError, match=rf"bad\.csv: .*{message}"):
        marey.load_motion(save("bad.csv", text), arm)


@pytest.mark.parametrize(("delimiter", "mark", "margin"), [(",", ".", ""), (";", ",", ";;;"), (" ", ".", " ")])
def test_long_tables_are_read_to_the_end_and_faults_found_anywhere(save, arm, delimiter, mark, margin):
    rows = [f"time_s{delimiter}elbow_rad", *(f"{row}{delimiter}{row}{mark}5" for row in range(3000))]
    text = each_row(lambda row: margin + row + margin, rows)
    assert_allclose(played(arm, marey.load_motion(save("a.txt", text), arm), [1700, 2999])[:, 1], [1700.5, 2999.5])
    with pytest.raises(marey.LoadError, match="line 2502: column 'elbow_rad' holds 'oops'"):
        marey.load_motion(save("a.txt", text.replace(f"2500{mark}5", "oops")), arm)


def test_a_missing_file_and_another_kind_of_file_are_load_errors(tmp_path, save, arm):
    with pytest.raises(marey.LoadError, match=r"gone\.csv"):
        marey.load_motion(tmp_path / "gone.csv", arm)
    with pytest.raises(marey.LoadError, match=r"not \.xlsx"):
        marey.load_motion(save("a.xlsx", ""), arm)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,elbow\n0:00:01,1\n2024-05-01 13:02:03,2\n", "line 3: column 'time' holds '2024.*not a time like"),
        ("time,elbow\n12:30,1\n12:31,2\n", "line 2: column 'time' holds '12:30'"),
        ("time,q1,q2\n0,1,2\n", "2 numbered columns"),
        ("%time,field.name0,field.position0\n1,elbow,1\n2,slide,up\n", "line 3: it is not a stamp"),
    ],
)
def test_logs_that_could_mean_several_things_are_refused(save, arm, text, cause):
    with pytest.raises(marey.LoadError, match=cause):
        marey.load_motion(save("log.csv", text), arm)


def test_a_joint_column_of_text_is_refused_before_the_rest_is_parsed(save, arm):
    with pytest.raises(marey.LoadError, match="line 2: column 'elbow' holds 'up'"):
        marey.load_motion(save("log.csv", "time,elbow\n0,up\n1,down,one,too,many\n"), arm)


@pytest.mark.parametrize("label", ["q{}", "J{}", "Joint {} (deg)"])
def test_too_few_numbered_columns_name_the_count_and_the_way_out(save, arm, label):
    header = ",".join(label.format(number) for number in range(1, len(arm.joint_names)))
    with pytest.raises(marey.LoadError, match=rf"numbered columns.*takes {len(arm.joint_names)} .*with these names"):
        marey.load_motion(save("a.csv", f"{header}\n" + "0,0\n" * 2), arm)


def test_times_that_look_like_milliseconds_are_read_so(save, arm):
    rows = "".join(f"{20 * row},0\n" for row in range(50))
    with pytest.warns(marey.LoadWarning, match=r"a\.csv: 'time' is read as ms"):
        assert marey.load_motion(save("a.csv", f"time,elbow\n{rows}"), arm).duration == 0.98
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert marey.load_motion(save("b.csv", f"time_s,elbow\n{rows}"), arm).duration == 980


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_empty_cells_after_the_last_column_of_a_long_table_are_no_values(save, arm, delimiter):
    rows = [f"time{delimiter}elbow", *(f"{row / 100}{delimiter}{row / 1e4}{delimiter * 2}" for row in range(1200))]
    clip = marey.load_motion(save("a.csv", "\n".join(rows)), arm)
    assert clip.tracks[0].keys.ravel().tolist() == [row / 1e4 for row in range(1200)]
    rows[1100] += "7"
    with pytest.raises(marey.LoadError, match="line 1101: it has 4 cells"):
        marey.load_motion(save("a.csv", "\n".join(rows)), arm)
