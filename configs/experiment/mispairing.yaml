description: The wave equation with targets that change places within a batch. Not in the paper
fractions: [0.2, 0.3, 0.5, 0.75, 1]
grids:
  - dataset=wave loss=mse,wbm,l1,robust_wbm noise=none,mispair noise.fraction=${fractions}
profiles:
  cpu: {seeds: 5, fractions: [0.3, 0.75]}
  smoke: {fractions: [0.75]}
