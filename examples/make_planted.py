"""Writes planted.fa: 300 random sequences of 200 bases with two motifs planted in them.

An AP-1-like site lies near the centre of about 60% of them, and a GATA-like site anywhere in about
35%, each on either strand. A site's letter is the consensus nine times in ten. Each header lists
its sites as consensus:start:strand, with starts counted from 0.
"""

import random
from pathlib import Path

SEQUENCES, LENGTH = 300, 200
CENTRAL, SCATTERED = "GATGACTCATCC", "CAGATAAGGA"
COMPLEMENT = str.maketrans("ACGT", "TGCA")

rng = random.Random(1)


def plant(letters, consensus, start):
    site = "".join(
        letter if rng.random() < 0.9 else rng.choice("ACGT".replace(letter, ""))
        for letter in consensus
    )
    strand = rng.choice("+-")
    letters[start : start + len(site)] = site if strand == "+" else site.translate(COMPLEMENT)[::-1]
    return f"{consensus}:{start}:{strand}"


lines = []
for number in range(1, SEQUENCES + 1):
    letters = rng.choices("ACGT", weights=[28, 22, 22, 28], k=LENGTH)
    header = [f">peak{number}"]
    central = round(rng.triangular(54, 134))
    scattered = rng.randrange(LENGTH - len(SCATTERED) + 1)
    if rng.random() < 0.6:
        header.append(plant(letters, CENTRAL, central))
    if rng.random() < 0.4 and abs(scattered - central) >= len(CENTRAL):
        header.append(plant(letters, SCATTERED, scattered))
    lines += [" ".join(header), "".join(letters[:100]), "".join(letters[100:])]
Path(__file__).with_name("planted.fa").write_text("\n".join([*lines, ""]))
