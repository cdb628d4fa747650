description: Kwon et al. The four methods on CIFAR-100
sizes: [2500, 5000, 25000, 50000]
methods: loss=cross_entropy,gradient_penalty mixup=false,true
grids:
  - dataset=cifar100 dataset.train=${sizes} ${methods} noise=none,salt_pepper sigma=0.01,0.02,0.04
profiles:
  paper: {seeds: 5}
  cpu: {seeds: 5, sizes: [5000]}
  smoke: {sizes: [32]}
