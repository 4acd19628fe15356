"""Simulated data in the shapes that other programs export, each with its true sequences.

Where the truth is None the file holds no one chain, so that any unasked reading of it is wrong.
"""

from itertools import groupby

import numpy as np
import pandas as pd

RNG = np.random.default_rng(28)
WILD = {}


def chains(labels, count, length):
    moves = RNG.choice(len(labels), (count, length)) * (RNG.random((count, length)) < 0.6)
    return np.array(labels)[moves.cumsum(axis=1) % len(labels)].tolist()


def export(make):
    """Register a function that gives a file's lines and its true sequences."""
    lines, truth = make()
    WILD[make.__name__] = "\n".join(lines).encode() + b"\n", truth


@export
def weather_service():
    rain = (RNG.exponential(0.2, 200) * (RNG.random(200) < 0.4)).round(2)
    lines = ['"STATION","NAME","DATE","PRCP","PRCP_ATTRIBUTES","SNOW","TMAX","WT01"']
    for day, x in zip(pd.date_range("2023", periods=200), rain, strict=True):
        flag, fog = RNG.choice([",,W", "T,,W"]), RNG.choice(["", "1"])
        lines += [
            f'"US1","TOWN, NY US","{day:%F}","{x}","{flag}","0.0","{RNG.integers(20, 90)}","{fog}"'
        ]
    return lines, [np.where(rain > 0, ">0", "≤0")]


@export
def sleep_annotations():
    (night,) = chains([f"Sleep stage {x}" for x in "W123R"], 1, 300)
    lines, at = ["Onset,Duration,Annotation"], 0
    for stage, run in groupby(night):
        lines += [f"{at},{(length := 30 * len(list(run)))},{stage}"]
        at += length
    return lines, [night]


@export
def issue_tracker_history():
    rows, lines = chains(["Open", "In Progress", "Review"], 30, 6), ["Key,Changed,Field,From,To"]
    for i, row in enumerate(rows):
        for t in range(5):
            lines += [f"APP-{i},2024-03-{t + 1:02} 10:{i:02},status,{row[t]},{row[t + 1]}"]
        lines += [f"APP-{i},2024-03-09 10:{i:02},priority,Low,High"]
    return lines, rows


@export
def course_log():
    rows, lines = chains(["Course viewed", "Quiz viewed", "Post created"], 12, 15), []
    for i, row in enumerate(rows):
        times = pd.Timestamp("2024-03-13") + pd.to_timedelta(
            RNG.integers(1, 900, 15).cumsum(), "min"
        )
        lines += [
            (t, f'"{t:%d/%m/%y, %H:%M}",Student {i},-,System,{x},web')
            for t, x in zip(times, row, strict=True)
        ]
    top = "Time,User full name,Affected user,Component,Event name,Origin"
    return [top, *(line for _, line in sorted(lines, reverse=True))], rows


@export
def survey_with_three_header_rows():
    rows = chains(["Agree", "Neutral", "Disagree"], 40, 4)
    lines = ["ResponseId,Progress,W1,W2,W3,W4"]
    lines += ["Response ID,Progress," + ",".join(f"Do you agree? Week {t}" for t in range(1, 5))]
    lines += [",".join(f'"{{""ImportId"":""QID{t}""}}"' for t in range(6))]
    return lines + [f"R_{i}x,100,{','.join(row)}" for i, row in enumerate(rows)], rows


@export
def development_indicators():
    rows = chains(["L", "LM", "UM", "H"], 30, 6)
    lines = ["Country Name,Country Code," + ",".join(f"{y} [YR{y}]" for y in range(2015, 2021))]
    lines += [
        f"Land {i},C{i:02},{','.join(row if i % 4 else ['..', *row[1:]])}"
        for i, row in enumerate(rows)
    ]
    lines += [
        ",,,,,,,",
        ",,,,,,,",
        "Data from database: Indicators,,,,,,,",
        "Last Updated: 07/01/2024,,,,,,,",
    ]
    return lines, [row if i % 4 else row[1:] for i, row in enumerate(rows)]


@export
def statistics_office_with_flags():
    rows = chains(["1", "2", "3"], 25, 6)
    lines = ["unit,geo\\time\t" + "\t".join(f"{y} " for y in range(2022, 2016, -1))]
    for i, row in enumerate(rows):
        cells = [
            f"{row[5]} p" if i % 3 == 0 else row[5],
            *row[4:0:-1],
            ": " if i % 5 == 0 else row[0],
        ]
        lines += [f"NR,R{i:02}\t" + "\t".join(cells)]
    return lines, [row[1:] if i % 5 == 0 else row for i, row in enumerate(rows)]


@export
def football_results():
    lines = ["Div,Date,HomeTeam,AwayTeam,FTHG,FTAG,FTR"]
    for week in pd.date_range("2023-08-19", periods=20, freq="7D"):
        for home, away in RNG.permutation(10).reshape(5, 2):
            a, b = RNG.poisson(1.3, 2)
            lines += [f"E0,{week:%d/%m/%Y},Club {home},Club {away},{a},{b},{'DHA'[np.sign(a - b)]}"]
    return lines, None


@export
def share_prices():
    lines, closes = ["Date,Open,High,Low,Close,Volume"], 50 + RNG.normal(size=150).cumsum()
    for day, x in zip(pd.bdate_range("2024", periods=150), closes, strict=True):
        lines += [f"{day:%F},{x - 0.2:.2f},{x + 1:.2f},{x - 1:.2f},{x:.2f},{RNG.integers(10**6)}"]
    return lines, None


@export
def trial_database():
    rows, lines = (
        chains(["1", "2", "3"], 30, 4),
        ["record_id,redcap_event_name,age,nyha,visit_complete"],
    )
    visits = ["baseline_arm_1", "month_6_arm_1", "month_12_arm_1", "month_18_arm_1"]
    for i, row in enumerate(rows, 1):
        lines += [f"{i},{visits[t]},{'' if t else 40 + i},{x},2" for t, x in enumerate(row)]
    return lines, rows


@export
def name_only_on_its_first_row():
    rows, lines = chains(["graze", "rest", "walk"], 8, 12), ["Cow,Scan,Behaviour"]
    for i, row in enumerate(rows):
        lines += [f"{'' if t else f'Cow {i}'},{t + 1},{x}" for t, x in enumerate(row)]
    return lines, rows


@export
def mortgage_performance():
    rows, lines = chains(["0", "1", "2", "3"], 25, 10), []
    for i, row in enumerate(rows):
        lines += [
            f"F20Q1{i:07}|2020{t + 1:02}|{200000 - 371 * t - 999 * i}.00|{x}|{t}|{360 - t}|||3.75"
            for t, x in enumerate(row)
        ]
    return lines, rows


@export
def tagged_sentences():
    words = {"DET": ["the", "a"], "NOUN": ["dog", "cat", "road", "tree"], "VERB": ["sees", "runs"]}
    rows = chains(list(words), 30, 7)
    return [x for row in rows for x in [*(f"{RNG.choice(words[t])}\t{t}" for t in row), ""]], rows


@export
def molecular_dynamics_plot():
    (frames,) = chains(["1", "2", "3", "4"], 1, 200)
    lines = ["# This file was created by gmx cluster", '@    title "Clusters"']
    lines += ['@    xaxis  label "Time (ps)"', '@    yaxis  label "Cluster #"', "@TYPE xy"]
    return lines + [f"{10 * t:8} {x:>8}" for t, x in enumerate(frames)], [frames]


@export
def calendar_of_wet_days():
    (days,) = chains(["D", "W"], 1, 365)
    table = pd.Series(days, pd.date_range("2023", periods=365))
    lines = ["Year,Month," + ",".join(map(str, range(1, 32)))]
    for month, part in table.groupby(table.index.month):
        lines += [f"2023,{month}," + ",".join([*part, *[""] * (31 - len(part))])]
    return lines, [part.tolist() for _, part in table.groupby(table.index.month)]


@export
def innings():
    rows, lines = (
        chains(["empty", "first", "second", "loaded"], 36, 5),
        ["game_id,inning,batter,base_state"],
    )
    for i, row in enumerate(rows):
        lines += [f"G{i // 9},{i % 9 + 1},b{RNG.integers(9)},{x}" for x in row]
    return lines, rows


@export
def database_console():
    rows = chains(["free", "paid", "lapsed"], 10, 6)
    lines = [" user_id | month | plan   ", "---------+-------+--------"]
    lines += [f" {i:7} | {t + 1:5} | {x}" for i, row in enumerate(rows) for t, x in enumerate(row)]
    return [*lines, "(60 rows)"], rows


@export
def markdown_matrix():
    lines = [
        "| from / to | sun | rain |",
        "|---|---:|---:|",
        "| **sun** | 3 | 1 |",
        "| **rain** | 1 | 2 |",
    ]
    return lines, [["sun"] * 4 + ["rain"] * 3 + ["sun"]]


@export
def printed_series():
    (days,) = chains(["sun", "rain", "fog"], 1, 40)
    return str(pd.Series(days, name="sky", dtype=object)).split("\n"), [days]


@export
def one_column_for_each_state():
    rows, names = (
        chains(["employed", "jobless", "inactive"], 20, 6),
        ["employed", "jobless", "inactive"],
    )
    lines = ["pid,year," + ",".join(names)]
    for i, row in enumerate(rows):
        lines += [
            f"{i},{2010 + t}," + ",".join(str(int(x == y)) for y in names)
            for t, x in enumerate(row)
        ]
    return lines, rows


@export
def melted_measures():
    rows, lines = chains(["low", "mid", "high"], 15, 6), ["id,wave,variable,value"]
    other = chains(["single", "married"], 15, 6)
    for name, table in (("income", rows), ("partner", other)):
        lines += [f"{i},{t},{name},{x}" for i, row in enumerate(table) for t, x in enumerate(row)]
    return lines, rows


@export
def shift_roster():
    rows, days = chains(["Early", "Late", "Off"], 9, 14), pd.date_range("2024-04-01", periods=14)
    lines = ["Ward 3 roster", "Nurse," + ",".join(f"{x:%a %d/%m}" for x in days) + ",Hours"]
    return lines + [f"N{i},{','.join(x)},{70 + i}" for i, x in enumerate(rows)], rows


@export
def attendance_with_totals():
    rows = chains(["P", "A", "L"], 20, 10)
    lines = ["Pupil," + ",".join(f"Wk{t}" for t in range(1, 11)) + ",Present"]
    lines += [f"S{i},{','.join(x)},{x.count('P')}" for i, x in enumerate(rows)]
    return [
        *lines,
        "Present," + ",".join(str(x.count("P")) for x in zip(*rows, strict=True)) + ",",
    ], rows


@export
def two_tables_on_one_sheet():
    lines = ["Men", ",well,ill", "well,50,7", "ill,9,21", "", "Women", ",well,ill", "well,61,4"]
    return [*lines, "ill,12,30"], None


@export
def shares_of_states_by_year():
    counts = RNG.integers(5, 14, (25, 3))
    return ["year,small,medium,large"] + [
        f"{1990 + t},{a},{b},{c}" for t, (a, b, c) in enumerate(counts)
    ], None


@export
def newest_first_with_no_dates():
    (games,) = chains(["W", "D", "L"], 1, 38)
    return ["Matchday,Result"] + [f"{38 - t},{x}" for t, x in enumerate(games[::-1])], [games]


@export
def capture_histories():
    rows = chains(["0", "1"], 30, 7)
    return ["ch freq"] + [f"{''.join(x)} 1;" for x in rows], rows


@export
def machine_log():
    (states,) = chains(["RUN", "IDLE", "FAULT"], 1, 90)
    times = pd.date_range("2024-05-01", periods=90, freq="min")
    return [f"{t} INFO press-1 state={x}" for t, x in zip(times, states, strict=True)], [
        [f"state={x}" for x in states]
    ]


@export
def land_cover_in_hectares():
    lines = ["Value,Count,Class_2000,Class_2010,Area_ha"]
    cells = [(a, b, int(RNG.integers(2, 40))) for a in ("crop", "wood") for b in ("crop", "wood")]
    lines += [f"{i},{n},{a},{b},{n * 0.09:.2f}" for i, (a, b, n) in enumerate(cells, 1)]
    return lines, [[a, b] for a, b, n in cells for _ in range(n)]


@export
def two_raters_of_each_visit():
    rows, lines = chains(["mild", "moderate", "severe"], 12, 5), ["patient,visit,rater,grade"]
    for i, row in enumerate(rows):
        lines += [f"{i},{t},{who},{x}" for t, x in enumerate(row) for who in "AB"]
    return lines, rows


@export
def credit_card_holders():
    rows = chains(["-2", "-1", "0", "1", "2"], 60, 6)
    lines = ["ID,LIMIT_BAL,SEX," + ",".join(f"PAY_{t}" for t in (0, 2, 3, 4, 5, 6))]
    lines[0] += "," + ",".join(f"BILL_AMT{t}" for t in range(1, 7))
    for i, row in enumerate(rows):
        lines += [
            f"{i},20000,{1 + i % 2},{','.join([*row[::-1], *map(str, RNG.integers(9999, size=6))])}"
        ]
    return lines, rows


@export
def eye_tracker_fixations():
    rows, lines = (
        chains(["face", "text", "logo"], 12, 10),
        ["Participant\tStimulus\tFixationIndex\tAOI"],
    )
    for i, row in enumerate(rows):
        lines += [f"P{i // 3}\tad{i % 3}.jpg\t{t + 1}\t{x}" for t, x in enumerate(row)]
    return lines, rows


@export
def tennis_points():
    rows = chains(["S", "R"], 20, 12)
    lines = ["pbp_id,server1,server2,winner,pbp"]
    return lines + [f"{i},A{i},B{i},{1 + i % 2},{''.join(x)}" for i, x in enumerate(rows)], rows


@export
def rating_actions():
    rows, lines = chains(["AA", "A", "BBB", "BB"], 25, 5), ["Issuer,Agency,Rating Date,Rating"]
    for i, row in enumerate(rows):
        days = pd.Timestamp("2010") + pd.to_timedelta(RNG.integers(30, 900, 5).cumsum(), "D")
        lines += [f"Firm {i},X,{t:%F},{x}" for t, x in zip(days, row, strict=True)]
    return lines, rows


@export
def bed_cores_by_depth():
    (beds,) = chains(["sand", "shale", "coal"], 1, 80)
    return ["Well,Depth_m,Facies"] + [f"W1,{1200 + t / 2},{x}" for t, x in enumerate(beds[::-1])], [
        beds
    ]


@export
def chords_with_bar_lines():
    rows = chains(["C", "F", "G", "Am"], 10, 8)
    return [f"| {' '.join(x[:4])} | {' '.join(x[4:])} |" for x in rows], rows


@export
def coin_tosses_in_blocks():
    (tosses,) = chains(["H", "T"], 1, 200)
    blocks = ["".join(tosses[i : i + 5]) for i in range(0, 200, 5)]
    return ["Tosses of Monday", *(" ".join(blocks[i : i + 8]) for i in range(0, 40, 8))], [tosses]


@export
def crosstab_with_percentages():
    lines = [",,stay,leave", "stay,Count,30,10", ",% within row,75.0%,25.0%"]
    lines += ["leave,Count,5,15", ",% within row,25.0%,75.0%"]
    cells = {
        ("stay", "stay"): 30,
        ("stay", "leave"): 10,
        ("leave", "stay"): 5,
        ("leave", "leave"): 15,
    }
    return lines, [pair for pair, n in cells.items() for _ in range(n)]


@export
def mood_diary():
    (days,) = chains(["good", "meh", "bad"], 1, 60)
    dates = pd.date_range("2024-01-15", periods=60)
    lines = [
        f"{t:%F},{t:%B %d},{t:%A},20:00,{x},work | read," for t, x in zip(dates, days, strict=True)
    ]
    return ["full_date,date,weekday,time,mood,activities,note", *lines[::-1]], [days]


@export
def brands_bought():
    rows, lines = (
        chains(["Alda", "Bree", "Coro"], 15, 8),
        ["hh,purchase_no,price.Alda,price.Bree,price.Coro,choice"],
    )
    for i, row in enumerate(rows):
        lines += [
            f"{i},{t + 1},{','.join(map(str, RNG.integers(5, 12, 3) / 10))},{x}"
            for t, x in enumerate(row)
        ]
    return lines, rows
