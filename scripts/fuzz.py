"""Give each parser damaged input, and list whatever is neither a result nor a clear error. For Linux.

    python scripts/fuzz.py                       # each parser for three minutes
    python scripts/fuzz.py labels --messages     # and list the errors, to check that each has the true cause
    python scripts/fuzz.py labels --case 1234    # one case again, with its traceback, and keep its files

A case depends only on its number. No seed and no mutation holds an address, so nothing is fetched.
"""

import argparse
import base64
import copy
import gzip
import io
import json
import multiprocessing
import os
import re
import resource
import shutil
import sqlite3
import tempfile
import time
import traceback
import warnings
import zipfile
from contextlib import chdir, closing
from pathlib import Path
from random import Random

import numpy as np
import polars as pl
import rasterio
from PIL import Image

import posteriori as po
from posteriori.data.labels.pairing import patients_of
from posteriori.data.options import LabelOptions, ReadOptions
from posteriori.io.table.costs import read_costs
from posteriori.io.table.readers import open_table
from posteriori.report.explanations import describe_fully
from posteriori.web.journal import FILE as JOURNAL
from posteriori.web.opening import open_workspace
from posteriori.web.routes import application

MOST_BYTES, MOST_SECONDS = 4 * 2**30, 20  # of address space, and for one case
STORED = Path(__file__).resolve().parent.parent / "tests" / "stored"
NUMBERS = [0, -1, 1, 2, 3, 0.5, 255, 256, 10**5, 10**8, 2**31, 2**63, 10**400, 1e-320, 1e30, 1e200, -1.7e308]
NUMBERS += [float("nan"), float("inf")]
ODD = [
    *NUMBERS,
    None,
    True,
    "",
    " ",
    "x",
    "1",
    "a\0",
    "\ud800",
    "é" * 300,
    [],
    {},
    [[]],
    [1],
    [1, 2],
    {"a": 1},
]
WORDS = [
    *map(str, NUMBERS),
    *"\"',;\t|\r\n\0<>[]{}-%=",
    "",
    " ",
    "NA",
    "1e999",
    "1,5",
    "1.2.3",
    "(1)",
    "5 kg",
]
WORDS += [
    "2020-02-30",
    "9999-12-31",
    "25:61",
    "٣",
    "²",
    "\ufeff",
    "true",
    "Total",
    "^.*$",
    "*",
    "x" * 140_000,
]
SIDE = 40
TRUTH = (np.indices((SIDE, SIDE))[1] >= SIDE // 2).astype(np.uint8) + 1
PIXELS = np.random.default_rng(0).normal(80 * TRUTH, 10, (3, SIDE, SIDE)).astype(np.uint8)
QUICK = {"method": "naive"}


def damaged_bytes(random, content):
    content = bytearray(content)
    for _ in range(random.choice([1, 1, 2, 5])):
        start, other = (random.randrange(len(content) + 1) for _ in range(2))
        end = start + random.choice([0, 1, 1, 4, 30])
        match random.randrange(8):
            case 0:
                del content[start:]
            case 1:
                del content[start:end]
            case 2:
                content[start:end] = content[other : other + 30]
            case 3:
                content[start:start] = content[start:end] * random.choice([1, 3, 5000])
            case 4:
                content[start:end] = random.choice(WORDS).encode()
            case _:
                content[start : start + 1] = random.randbytes(1)
    return bytes(content)


def damaged_text(random, text):
    """Mostly a word or a line is changed, so that the rest can still be read."""
    if random.random() < 0.25:
        return damaged_bytes(random, text.encode())
    by_line = random.random() < 0.25
    parts = text.splitlines(keepends=True) if by_line else re.split(r"([\w.:+-]+)", text)
    places = range(len(parts)) if by_line else range(1, len(parts), 2)
    for _ in range(random.choice([1, 1, 2, 6])):
        place, other = random.choice(places[: random.choice([8, None, None])]), parts[random.choice(places)]
        new = random.choice(["", other, other * 2]) if by_line else random.choice([*WORDS, *[other] * 9])
        if not by_line and random.random() < 0.2:
            parts = [new if each == parts[place] else each for each in parts]
        parts[place] = new
    return "".join(parts).encode()


def some_member(random, record):
    """A container and a key in it. A long list is no likelier than a single field."""
    parent = key = None
    while isinstance(record, dict | list) and record and (parent is None or random.random() < 0.85):
        parent, key = record, random.choice(list(record) if isinstance(record, dict) else range(len(record)))
        record = parent[key]
    return parent, key


def damaged_record(random, record, others=()):
    """Some fields are dropped, odd, or taken from elsewhere: from this record, or their like in another."""
    record = json.loads(json.dumps(record))
    if others and random.random() < 0.3:
        own, other = record, random.choice(others)
        while shared := [key for key in own if key in other]:
            key = random.choice(shared)
            if not (isinstance(own[key], dict) and isinstance(other[key], dict) and random.random() < 0.7):
                own[key] = copy.deepcopy(other[key])
                return record
            own, other = own[key], other[key]
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        (parent, key), (source, name) = some_member(random, record), some_member(random, record)
        if parent is None:
            break
        match random.randrange(8), parent[key]:
            case 0, _:
                del parent[key]
            case 1, _:
                parent[key] = copy.deepcopy(source[name])
            case 2, list(members):
                parent[key] = copy.deepcopy(random.choice([members[::-1], members * 2, members[:1]]))
            case 2 | 3 | 4 | 5, int() | float():
                parent[key] = random.choice(NUMBERS)
            case _:
                parent[key] = copy.deepcopy(random.choice(ODD))
    return record


def damaged_json(random, record, others=()):
    if random.random() < 0.2:
        return damaged_text(random, json.dumps(record))
    return json.dumps(damaged_record(random, record, others)).encode()


def written(name, content):
    Path(name).write_bytes(content)
    return name


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def write_raster(path, values):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.01, 0, 10, 0, -0.01, 50)}
    with rasterio.open(path, "w", "GTiff", SIDE, SIDE, len(values), dtype=values.dtype, **place) as file:
        file.write(values)


def write_images():
    Image.fromarray(PIXELS.transpose(1, 2, 0)).save("image.png")
    write_raster("scene.tif", PIXELS)


def box(left, top, side=12):
    return [[left, top], [left + side, top], [left + side, top + side], [left, top + side], [left, top]]


BOXES = [("a", box(2, 2)), ("a", box(2, 22)), ("b", box(24, 2)), ("b", box(24, 22))]


def models():
    seeds = [json.loads(path.read_text()) for path in sorted(STORED.glob("*/*.json"))]

    def case(random):
        model = po.load(written("model.json", damaged_json(random, random.choice(seeds), seeds)))
        values = np.random.default_rng(0).normal(1, 1, (8, 8, len(model.bands))).round()
        values[0, 0, 0] = np.nan
        if model.context.makes_features or model.context.neighbourhood:
            po.classify(model, values, check_units=False)
        else:
            model.without_context.predict(values[0])
        model.save("again.json", overwrite=True)
        if random.random() < 0.1:
            describe_fully(po.inspect(model)).encode()

    return case


def tables():
    import openpyxl

    header = ["size", "price", "day", "time", "colour", "patient", "class"]
    rows = [
        [k % 3 + k / 50, f"{k % 7}.5 kg", f"2020-01-{k % 28 + 1:02}", f"10:{k:02}", "pq"[k % 2], k // 3, "abc"[k % 3]]
        for k in range(36)
    ]  # fmt: skip
    costs = [["true", *"abc"], ["a", 0, 1, 2.5], ["b", 5, 0, 1], ["c", 1, 1, 0]]
    groups = [["image", "patient"], ["a.png", 1], ["b.png", 1], ["c.png", "P2"]]
    pl.DataFrame(rows, header, orient="row").write_csv("rows.csv")
    model, parquet = po.train("rows.csv", target="class", **QUICK), io.BytesIO()
    pl.read_csv("rows.csv", try_parse_dates=True).write_parquet(parquet, compression="uncompressed")
    book = openpyxl.Workbook()
    for row in header, *rows:
        book.active.append(row)
    book.save("seed.xlsx")
    with zipfile.ZipFile("seed.xlsx") as archive:
        members = {name: archive.read(name) for name in archive.namelist() if "docProps" not in name}

    def text(random, cells):
        mark, quote = random.choice(",,;\t|"), random.choice(["", "", '"'])
        return damaged_text(
            random, "".join(mark.join(f"{quote}{c}{quote}" for c in row) + "\n" for row in cells)
        )

    def case(random):
        match random.randrange(10):
            case 0 | 1:
                return model.with_costs(read_costs(written("costs.csv", text(random, costs)), model.classes))
            case 2:
                return patients_of(
                    written("groups.csv", text(random, groups)), [Path(f"{n}.png") for n in "abc"]
                )
            case 3:
                path = written("t.parquet", damaged_bytes(random, parquet.getvalue()))
            case 4:
                name = "xl/worksheets/sheet1.xml"
                path = written(
                    "t.xlsx", zipped(members | {name: damaged_text(random, members[name].decode())})
                )
            case 5:
                path = written(
                    "t.csv.gz", damaged_bytes(random, gzip.compress(Path("rows.csv").read_bytes(), mtime=0))
                )
            case _:
                path = written("t.csv", text(random, [header, *rows]))
        if random.random() < 0.7:  # which is many times quicker
            return list(open_table(path, ["class"]).batches())
        if random.random() < 0.2:
            return po.train(path, target="class", output="model.json", overwrite=True, **QUICK)
        return po.classify(model, path, "out.csv", overwrite=True)

    return case


def labels():
    write_images()
    Image.new("L", (5, 5), 255).save(patch := io.BytesIO(), "png")
    mask = base64.b64encode(patch.getvalue()).decode()
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [ring]},
            "properties": {
                "objectType": "annotation",
                "classification": {"name": name, "color": [9, 0, 200]},
            },
        }
        for name, ring in BOXES
    ]
    shapes = [{"label": name, "points": ring, "shape_type": "polygon", "group_id": 1} for name, ring in BOXES]
    shapes += [
        {"label": "a", "points": [[4, 15], [8, 19]], "shape_type": kind, "mask": mask}
        for kind in ("rectangle", "circle", "line", "points", "mask")
    ]
    outlines = [[np.ravel(BOXES[0][1]).tolist()], [], {"size": [SIDE, SIDE], "counts": [1000, 200, 400]}]
    outlines.append({"size": [SIDE, SIDE], "counts": "\\W1T3`<"})
    records = [
        {"type": "FeatureCollection", "features": features},
        {"shapes": shapes, "imageWidth": SIDE, "imageHeight": SIDE},
        {
            "images": [{"id": 1, "file_name": "image.png", "width": SIDE, "height": SIDE}],
            "categories": [{"id": 0, "name": "a"}, {"id": 1, "name": "b"}],
            "annotations": [
                {"image_id": 1, "category_id": k // 2, "segmentation": each, "bbox": [2, 22, 12, 12]}
                for k, each in enumerate(outlines)
            ],
        },
    ]
    rings = [(name, [f"{10 + x / 100:g},{50 - y / 100:g}" for x, y in ring]) for name, ring in BOXES]
    points = "lon,lat,class\n" + "".join(f"{point},{name}\n" for name, ring in rings for point in ring)
    folders = "".join(
        f"<Folder><name>{name}</name><Placemark><Polygon><outerBoundaryIs><LinearRing>\n<coordinates>{' '.join(ring)}"
        "</coordinates>\n</LinearRing></outerBoundaryIs></Polygon></Placemark></Folder>\n"
        for name, ring in rings
    )
    write_raster("named.tif", TRUTH[None])
    with rasterio.open("named.tif") as file:
        profile = file.profile
    legend = {
        "names": {"1": "a", "2": "b"},
        "colors": {"1": "#0072b2", "2": "#aa0000"},
        "special": {"rejected": 254},
    }
    sidecar = (
        '<PAMDataset><PAMRasterBand band="1"><GDALRasterAttributeTable Row0Min="1" BinSize="1">\n'
        '<FieldDefn index="0"><Name>Value</Name><Type>1</Type><Usage>5</Usage></FieldDefn>\n'
        '<FieldDefn index="1"><Name>Class</Name><Type>2</Type><Usage>2</Usage></FieldDefn>\n'
        '<Row index="0"><F>1</F><F>a</F></Row>\n<Row index="1"><F>2</F><F>b</F></Row>\n'
        "</GDALRasterAttributeTable></PAMRasterBand></PAMDataset>"
    )

    def case(random):
        image = "scene.tif"
        match random.randrange(12):
            case 0:
                path = written("points.csv", damaged_text(random, points))
            case 1:
                path = written(
                    "folders.kml", damaged_text(random, f"<kml><Document>{folders}</Document></kml>")
                )
            case 2:
                with rasterio.open(path := "map.tif", "w", **profile) as file:
                    file.write(TRUTH, 1)
                    file.update_tags(POSTERIORI_LEGEND=damaged_json(random, legend).decode(errors="replace"))
            case 3:
                path = written("named.tif.aux.xml", damaged_text(random, sidecar)).removesuffix(".aux.xml")
            case 4:
                whole = zipped({"shapes.json": json.dumps(random.choice(records))})
                image, path = "image.png", written("shapes.zip", damaged_bytes(random, whole))
            case _:
                image, path = (
                    "image.png",
                    written("shapes.json", damaged_json(random, random.choice(records))),
                )
        po.train(image, path, output="model.json", overwrite=True, **QUICK)

    return case


def products():
    safe, landsat = "S2A_MSIL2A_20210701T100031_N0500_R122.SAFE", "LC08_L2SP_190035_20200701_20200913_02_T1"
    contents, factors = {"FILE_NAME_QUALITY_L1_PIXEL": f"{landsat}_QA_PIXEL.TIF"}, {}
    write_raster(f"{landsat}/{landsat}_QA_PIXEL.TIF", np.full((1, SIDE, SIDE), 21824, np.uint16))
    for k, band in enumerate(PIXELS.astype(np.uint16)[:, None] * 100, 2):
        write_raster(f"{safe}/GRANULE/L2A/IMG_DATA/R10m/T33SWV_20210701T100031_B0{k}_10m.tif", band)
        write_raster(f"{landsat}/{landsat}_SR_B{k}.TIF", band)
        contents[f"FILE_NAME_BAND_{k}"] = f"{landsat}_SR_B{k}.TIF"
        factors |= {f"REFLECTANCE_MULT_BAND_{k}": "2.75e-5", f"REFLECTANCE_ADD_BAND_{k}": "-0.2"}
    write_raster("truth.tif", TRUTH[None])
    offsets = "".join(f'<BOA_ADD_OFFSET band_id="{k}">-1000</BOA_ADD_OFFSET>\n' for k in range(4))
    sentinel = (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f"<a><BOA_QUANTIFICATION_VALUE>10000</BOA_QUANTIFICATION_VALUE>\n{offsets}</a>"
    )

    def case(random):
        level = random.choice(["LEVEL2_SURFACE_REFLECTANCE_PARAMETERS", "LEVEL1_RADIOMETRIC_RESCALING"])
        about = {"DATE_ACQUIRED": "2020-07-01", "SUN_ELEVATION": "60.5"}
        groups = {"PRODUCT_CONTENTS": contents, level: factors, "IMAGE_ATTRIBUTES": about}
        pairs = [(key, own.items()) for key, own in groups.items()]
        text = "".join(f"GROUP = {key}\n" + "".join(f'  {a} = "{b}"\n' for a, b in own) for key, own in pairs)
        xml = "".join(
            f"<{key}>" + "".join(f"<{a}>{b}</{a}>\n" for a, b in own) + f"</{key}>" for key, own in pairs
        )
        match random.randrange(6):
            case 0:
                path = written(f"{landsat}/{landsat}_MTL.txt", damaged_text(random, text))
            case 1:
                path = written(f"{landsat}/{landsat}_MTL.xml", damaged_text(random, f"<a>{xml}</a>"))
            case 2:
                path = written(f"{landsat}/{landsat}_MTL.json", damaged_json(random, {"FILE": groups}))
            case 3:
                files = {path.as_posix(): path.read_bytes() for path in sorted(Path(safe).rglob("*.tif"))}
                whole = zipped({f"{safe}/MTD_MSIL2A.xml": sentinel} | files)
                # The metadata come first and the list of files last. GDAL reads what lies between.
                ends = [whole[:300], whole[300:-700], whole[-700:]]
                ends[place] = damaged_bytes(random, ends[place := random.choice([0, 2])])
                path = written(f"{safe}.zip", b"".join(ends))
            case _:
                path = written(f"{safe}/MTD_MSIL2A.xml", damaged_text(random, sentinel))
        po.train(path, "truth.tif", output="model.json", overwrite=True, **QUICK)

    return case


def wild_stroke(random):
    """Scribbles that cross themselves, stay in one place, or go far outside."""
    rng, count = np.random.default_rng(random.getrandbits(32)), random.choice([1, 2, 3, 5, 5, 50, 50, 300])
    count = random.choice([1000, 3000, 10_000]) if random.random() < 0.03 else count
    points = rng.uniform(-1, 1, (count, 2)) * random.choice([0, 1e-12, 1e-6, 3, 20, 20, 20, 1e4, 9e7])
    points = random.choice([points, points.round(), points[:, [0, 0]], points.cumsum(axis=0) / 10]) + SIDE / 2
    return {"points": points.tolist(), "radius": random.choice([None, None, 0, 1, 5, 1e8])}


def studio():
    write_images()

    def client_of(folder):
        app = application(open_workspace("image.png", ReadOptions(), LabelOptions(), None, folder))
        app.testing = True  # so that an internal error is raised
        return app.test_client()

    def post(client, path, body, damage=lambda body: json.dumps(body)):
        body = {"revision": client.get("state").json["revision"]} | body
        answer = client.post(path, data=damage(body), content_type="application/json")
        return answer.json["error"] if answer.status_code != 200 else None

    controls = {"priors": [[1, 0.3], [2, 0.7]], "reject": 0.6, "threshold": [1, 0.4]}
    first = [("add-class", {"name": name}) for name in "ab"]
    first += [("paint", {"image": 0, "key": "ab".index(name) + 1, "points": ring}) for name, ring in BOXES]
    first += [("paint", {"image": 0, "points": [[5, 5], [30, 9]], "radius": 2}), ("undo", {}), ("redo", {})]
    first += [("controls", {"controls": controls})]
    others = [("change-class", {"key": 1, "name": "b", "colour": "#0072b2"}), ("remove-class", {"key": 2})]
    others += [("clusters", {"image": 0, "count": 3}), ("show", {"kind": "quick"}), ("cancel", {})]
    seed = client_of("seed")
    for path, body in first:
        assert not post(seed, path, body)

    def case(random):
        shutil.rmtree("work", ignore_errors=True)
        journal, kind, errors = shutil.copytree(Path("seed"), Path("work")) / JOURNAL, random.randrange(6), []
        if kind == 0:
            content = journal.read_bytes()
            written(
                journal,
                content[: (start := random.choice([0, 4096, 6000]))] + damaged_bytes(random, content[start:]),
            )
        elif kind < 3:
            with closing(sqlite3.connect(journal)) as connection, connection:
                number, step = random.choice(connection.execute("SELECT * FROM steps").fetchall())
                step = damaged_json(random, json.loads(step)).decode(errors="replace")
                moved = random.choice([number] * 9 + [99])
                connection.execute(
                    "UPDATE steps SET step = ?, number = ? WHERE number = ?", (step, moved, number)
                )
        client = client_of("work")
        for _ in range(3):
            if kind == 3:
                body = {"image": 0, "key": random.choice([None, 1, 2])} | wild_stroke(random)
                errors.append(post(client, "paint", body))
            elif kind < 3:
                errors.append(post(client, *random.choice(first + others)))
            else:
                errors.append(
                    post(client, *random.choice(first + others), lambda body: damaged_json(random, body))
                )
        a, b, c = (random.choice([0, 0, 0, 0, 1, SIDE, 10**9, 10**30]) for _ in range(3))
        layer = random.choice(["image", "map", "confidence", "novelty"])
        views = ["", "/model", "/places", f"/pixel/{a}/{b}", f"/{layer}/{a}/{b}/{c}?band=0&band=1&band={c}"]
        for view in "accuracy", *(f"images/0{each}" for each in views):
            client.get(view)
        errors.append(post(client, "save", {"labels_only": True}))
        if client_of("work").get("state").json["revision"] != client.get("state").json["revision"]:
            raise AssertionError("The journal does not give the work back.")
        if error := next(filter(None, errors), None):
            raise po.InputError(error)

    return case


PARSERS = {each.__name__: each for each in (models, tables, labels, products, studio)}


def prepared(name):
    os.environ["HF_HUB_OFFLINE"] = "1"
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    return PARSERS[name]()


def work(name, number, pipe):
    """Send what came of each case from this number on, as whether it failed and a line about it."""
    case = prepared(name)
    pipe.send(None)
    while True:
        try:
            case(Random(number))
            pipe.send((False, "", ""))
        except (po.InputError, OSError) as error:
            pipe.send((False, re.sub(r"'[^']*'|\d+", "", str(error))[:70], ascii(str(error))[:300]))
        except BaseException as error:  # a panic in Rust is no Exception
            frames = traceback.extract_tb(error.__traceback__)
            last = next((each for each in frames[::-1] if "posteriori/" in each.filename), frames[-1])
            place = f"{type(error).__name__} at {last.filename.rpartition('posteriori/')[2]}:{last.lineno}"
            pipe.send((True, place, f"{place}: {str(error)[:150]!a}"))
        number += 1


def fuzz(name, options):
    """The cases run in another process, so that a crash or a hang ends only that. Gives the count of failures."""
    number, end, seen, failures = options.first, time.monotonic() + options.seconds, set(), 0
    while time.monotonic() < end:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            ours, theirs = multiprocessing.Pipe(duplex=False)
            worker = multiprocessing.get_context("spawn").Process(target=work, args=(name, number, theirs))
            worker.start()
            theirs.close()
            ours.recv()
            stopped = None
            while not stopped and time.monotonic() < end:
                try:
                    stopped = None if ours.poll(MOST_SECONDS) else "hang"
                    failed, kind, line = (True, number, stopped) if stopped else ours.recv()
                except EOFError:
                    failed, kind, line = True, number, (stopped := "crash")
                if line and kind not in seen and (failed or options.messages):
                    print("FAILED" if failed else "refused", name, number, line, flush=True)
                seen.add(kind)
                number, failures = number + 1, failures + failed
            worker.kill()
            worker.join()
    print(f"{name}: {number - options.first:,} cases, of which {failures:,} failed", flush=True)
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parsers", nargs="*", choices=PARSERS)
    parser.add_argument("--seconds", type=float, default=180, help="for each parser")
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--case", type=int)
    parser.add_argument("--messages", action="store_true")
    options = parser.parse_args()
    if options.case is None:
        raise SystemExit(sum(fuzz(name, options) for name in options.parsers or PARSERS) > 0)
    os.chdir(tempfile.mkdtemp(prefix="fuzz-"))
    print(f"The files are in {Path.cwd()}", flush=True)
    prepared(options.parsers[0])(Random(options.case))


if __name__ == "__main__":
    main()
