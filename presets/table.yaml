# Your own pairs as CSV, TSV, JSON Lines or Parquet, in any language. Add corpus.path=TABLE and
# corpus.images=FOLDER. This suits a few thousand pairs; with tens of thousands, add scratch.
extends: folder
corpus:
  name: table
  tokenizer: sentencepiece
