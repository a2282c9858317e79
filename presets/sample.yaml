# The generated corpus, with a model small enough to learn it in seconds. These are the defaults.
corpus:
  name: sample
  tests: [test]
