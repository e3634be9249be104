"""tbparse reads our logs. It decodes images with TensorFlow, so this runs in that environment."""

import numpy as np
from programs import kinds
from tbparse import SummaryReader


def test_tbparse_reads_every_kind_that_it_knows(tmp_path):
    reader = SummaryReader(str(kinds(tmp_path) / "run"))

    def rows(table, tag):
        return table[table.tag == tag]

    assert rows(reader.scalars, "accuracy").value.tolist() == [0.5, 0.75]
    (counts,) = rows(reader.histograms, "spread").counts
    assert counts.sum() == 4
    (image,) = rows(reader.images, "hwc/3").value
    assert np.array_equal(image, np.arange(6 * 8 * 3).reshape(6, 8, 3))
    assert rows(reader.text, "markdown").value.tolist() == ["**bold**"]
    assert "<td>1. x*y*z</td>" in rows(reader.text, "table").value.item()
    hparams = dict(zip(reader.hparams.tag, reader.hparams.value, strict=True))
    assert (hparams["lr"], hparams["amp"], hparams["optimizer"]) == (0.1, True, "adam")
