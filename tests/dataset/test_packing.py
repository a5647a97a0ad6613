import random

import pyarrow as pa
import pytest

from loadstone import Dataset


@pytest.mark.parametrize("kind", [pa.int8(), pa.int32(), pa.float64()])
@pytest.mark.parametrize("odd", [[], None, [None]])
@pytest.mark.parametrize("arrange", [list, sorted])
def test_many_lists_of_numbers_are_gathered_exactly(kind, odd, arrange):
    chance = random.Random(0)
    lists = [[at % 100] * (at % 4) for at in range(3000)] + [odd]
    whole = pa.array(lists, pa.list_(kind))
    # Items that start within their buffer, and lists that do.
    shifted = pa.ListArray.from_arrays([0, 1, 3], pa.array([9, 1, 2, 3], kind)[1:])
    column = pa.chunked_array([whole[7:1000], shifted, whole[1000:]])
    expected = [*lists[7:1000], [1], [2, 3], *lists[1000:]]
    rows = arrange([*chance.choices(range(len(column)), k=5000), 993, 994, len(column) - 1])
    gathered = Dataset(pa.table({"ids": column, "row": range(len(column))})).select(rows).data
    gathered.validate(full=True)
    assert gathered.to_pydict() == {"ids": [expected[at] for at in rows], "row": rows}
