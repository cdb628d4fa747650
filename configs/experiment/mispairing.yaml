description: The wave equation with targets that change places, within the batches or across them. Not in the paper
fractions: [0.2, 0.3, 0.5, 0.75, 1]
noises: noise=none,mispair noise.scope=group,set noise.fraction=${fractions}
grids:
  - dataset=wave loss=mse,wbm,l1,robust_wbm ${noises}
profiles:
  cpu: {seeds: 5, fractions: [0.3, 0.75]}
  smoke: {fractions: [0.75]}
