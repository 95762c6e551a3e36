"""Builds and queries an inverted index of a tab-separated corpus, making many small objects."""

import collections
import json
import re
import sys

postings = collections.defaultdict(list)
with open(sys.argv[1]) as corpus:
    for line in corpus:
        fields = dict(zip(["id", "title", "body", "shelf"], line.split("\t"), strict=True))
        document = json.loads(json.dumps(fields))
        positions = collections.defaultdict(list)
        for position, match in enumerate(re.finditer(r"\w+", document["body"])):
            positions[match.group().upper()].append(position)
        for word, found in positions.items():
            postings[word].append((int(document["id"]), tuple(found)))

commonest = sorted(postings, key=lambda word: (-len(postings[word]), word))[:200]
documents = [{number for number, _ in postings[word]} for word in commonest]
print(len(postings), sum(len(documents[0] & other) for other in documents))
