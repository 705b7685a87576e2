"""NumPy's side of npy.test.ts: `write DIR` saves arrays, and `compare DIR` names those that came back changed."""

import sys
from pathlib import Path

import numpy as np


def arrays():
    counts = np.arange(24).reshape(2, 3, 4)
    plain = {code: (counts - 5).astype(code) for code in ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8"]}
    plain |= {code: (counts / 7).astype(code) for code in ["f2", "f4", "f8"]}
    plain |= {"b1": counts % 3 == 0, "S": np.array([[b"a\0b", b""], [b"\xff", b"long"]])}
    plain |= {"U": np.array([["Ā", ""], ["é😀", "text"]]), "scalar": np.array(2.5), "empty": np.zeros((0, 3))}
    for name, array in plain.items():
        for version, (ends, order) in zip([1, 2, 3, 1], ["<C", ">C", "<F", ">F"]):
            yield f"{name}-{version}{order}", version, array.astype(array.dtype.newbyteorder(ends), order=order)


action, folder = sys.argv[1], Path(sys.argv[2])
for name, version, array in arrays():
    if action == "write":
        with open(folder / f"good-{name}.npy", "wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
        continue
    back = np.load(folder / f"good-{name}.npy.back")
    wanted = np.char.encode(array, "utf-8") if array.dtype.kind == "U" else array
    is_same_type = back.dtype.kind == "S" or back.dtype == array.dtype.newbyteorder("<")
    if not (is_same_type and np.array_equal(back, wanted)):
        print(name)

if action == "write":
    np.save(folder / "pickle.npy", np.array([{}]))
    np.save(folder / "complex.npy", np.array([1j]))
    np.save(folder / "records.npy", np.zeros(1, "i4,f4"))
    halves = np.arange(2**16, dtype="u2").view("f2").astype("f8")
    finite = halves[:0x7C00]
    ties = (finite[1:] + finite[:-1]) / 2
    doubles = np.concatenate([halves, ties, -np.nextafter(ties, 0), np.nextafter(ties, 1e9), [65519.9, 65520, 1e300]])
    np.save(folder / "doubles.npy", doubles)
    with np.errstate(all="ignore"):
        np.save(folder / "halves.npy", doubles.astype("f2"))
