# English to German on Multi30k. Add a recipe, and corpus.images=FOLDER.
corpus:
  name: multi30k
  tests: [test_2016_flickr, test_2017_flickr, test_2017_mscoco]
bpe:
  merges: 10000
