# IAPR TC-12. Add describe or a recipe, corpus.path=ARCHIVE and corpus.images=ARCHIVE/images.
# For the features of Elliott et al., add features.extractor=vgg16 features.weights=IMAGENET1K_V1.
corpus:
  name: iapr_tc12
  tests: [test]
bpe:
  merges: 4000
pretrain:
  epochs: 0
