# `wbm harmless` writes this file. For each class, the digests in one list of `versions` give the
# same results, and `neutral` holds the options that it gained, with their defaults.
RobustWBMLoss:
  versions:
  - [c37291b477fa, 929bce109ade]
