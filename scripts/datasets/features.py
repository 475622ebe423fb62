"""Turns real pictures and real text into vector data sets. Run through ./make."""

import gzip
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import scipy.fft
import scipy.sparse

QUERIES = 1000


def photos(share: Path, longest: int) -> Iterator[np.ndarray]:
    """Yields each distinct JPEG wallpaper in colour, scaled to at most `longest` pixels a side."""
    skipped = re.compile(r"screenshot|images_dark|720x1440|1622x2880|Elephants(_5640x3172)?\.jpg")
    for path in sorted(share.rglob("*.jpg")):
        if path.is_symlink() or path.stat().st_size < 250_000 or skipped.search(str(path)):
            continue
        image = cv2.imread(str(path))
        scale = min(1.0, longest / max(image.shape))
        yield cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def fashion(share: Path) -> np.ndarray:
    """Fashion-MNIST (Zalando Research): 28x28 product photos as 784 grey levels."""
    parts = [share / f"datasets/fashion-mnist/{part}-images-idx3-ubyte.gz" for part in ("train", "t10k")]
    return np.concatenate([np.frombuffer(gzip.open(p).read(), np.uint8, offset=16) for p in parts]).reshape(-1, 784)


def fashion_labels(share: Path) -> np.ndarray:
    """The class, from 0 to 9, that Zalando Research gave each row of `fashion`."""
    parts = [share / f"datasets/fashion-mnist/{part}-labels-idx1-ubyte.gz" for part in ("train", "t10k")]
    return np.concatenate([np.frombuffer(gzip.open(p).read(), np.uint8, offset=8) for p in parts]).reshape(-1, 1)


def texture(share: Path, tile: int = 20) -> np.ndarray:
    """Gabor texture per tile: mean and deviation at 5 scales and 6 orientations, 60 values."""
    rows = []
    for image in photos(share, 2000):
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
        down, across = grey.shape[0] // tile, grey.shape[1] // tile
        grey = grey[: down * tile, : across * tile]
        spectrum = scipy.fft.fft2(grey - grey.mean())
        fy = scipy.fft.fftfreq(grey.shape[0]).astype(np.float32)[:, None]
        fx = scipy.fft.fftfreq(grey.shape[1]).astype(np.float32)[None, :]
        columns = []
        for centre in np.geomspace(0.05, 0.4, 5).tolist():
            for angle in (np.arange(6) * np.pi / 6).tolist():
                cos, sin = float(np.cos(angle)), float(np.sin(angle))
                along, aside = fx * cos + fy * sin, fy * cos - fx * sin
                gain = np.exp(-((along - centre) ** 2 + aside**2) / (2 * (0.22 * centre) ** 2))
                tiles = np.abs(scipy.fft.ifft2(spectrum * gain)).reshape(down, tile, across, tile)
                columns += [tiles.mean((1, 3)).ravel(), tiles.std((1, 3)).ravel()]
        rows.append(np.stack(columns, 1))
    features = np.concatenate(rows)
    features = features[features.mean(1) > 0.01]  # flat tiles have no texture
    return features / features.std(0)


def sift(share: Path) -> np.ndarray:
    """SIFT descriptors, 128 values, at most 40,000 a picture."""
    detector = cv2.SIFT_create(nfeatures=40_000, contrastThreshold=0.003)
    found = (detector.detectAndCompute(image, None)[1] for image in photos(share, 2560))
    return np.concatenate([rows for rows in found if rows is not None])


def text(share: Path, dims: int = 384) -> np.ndarray:
    """Unit-length latent semantic embeddings of WordNet's (Princeton University) definitions."""
    glosses = [
        re.findall(r"[a-z]{2,}", (line.split()[4] + " " + line.partition("|")[2]).lower())
        for part in ("noun", "verb", "adj", "adv")
        for line in (share / f"wordnet/data.{part}").read_text().splitlines()
        if not line.startswith(" ")
    ]
    frequency = Counter(word for gloss in glosses for word in set(gloss))
    column = {word: i for i, word in enumerate(sorted(w for w, n in frequency.items() if 3 <= n <= 8000))}
    cells = [(i, column[w], np.log(len(glosses) / frequency[w]))
             for i, gloss in enumerate(glosses) for w in sorted(set(gloss)) if w in column]
    row, col, weight = zip(*cells)
    terms = scipy.sparse.csr_matrix((weight, (row, col)), dtype=np.float32)
    basis = np.random.default_rng(0).standard_normal((terms.shape[1], dims), dtype=np.float32)
    for _ in range(3):
        basis = np.linalg.qr(terms.T @ (terms @ basis))[0]
    embedded = terms @ basis
    norms = np.linalg.norm(embedded, axis=1, keepdims=True)
    return (embedded / np.maximum(norms, 1e-9))[norms[:, 0] > 1e-3]


SETS: dict[str, tuple[Callable[[Path], np.ndarray], int]] = {
    "fashion": (fashion, 60_000),
    "fashion-labels": (fashion_labels, 60_000),  # the same shuffle keeps them beside their rows
    "texture": (texture, 275_000),
    "sift": (sift, 1_000_000),
    "text": (text, 100_000),
}


def write_fvecs(path: Path, rows: np.ndarray) -> None:
    """Each row is its dimension as a little-endian int32, then its values as float32."""
    records = np.empty((len(rows), rows.shape[1] + 1), "<f4")
    records.view("<i4")[:, 0] = rows.shape[1]
    records[:, 1:] = rows
    records.tofile(path)


def split(out: Path, name: str, rows: np.ndarray, size: int, seed: int = 1) -> None:
    """Writes up to `size` shuffled rows as the base, and other rows as the queries."""
    order = np.random.default_rng(seed).permutation(len(rows))
    base = rows[order[QUERIES : QUERIES + size]]
    write_fvecs(out / f"{name}.base.fvecs", base)
    write_fvecs(out / f"{name}.query.fvecs", rows[order[:QUERIES]])
    print(f"{name}: {base.shape[0]} x {base.shape[1]}", flush=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for wanted in sys.argv[2:] or SETS:
        if not (folder / f"{wanted}.query.fvecs").exists():
            extract, count = SETS[wanted]
            split(folder, wanted, extract(folder / "source/usr/share"), count)
