description: Kwon et al. The other training sizes of CIFAR-10
sizes: [2500, 5000, 25000]
methods: loss=cross_entropy,gradient_penalty mixup=false,true
grids:
  - dataset=cifar10 dataset.train=${sizes} ${methods} noise=none,salt_pepper sigma=0.01
profiles:
  paper: {seeds: 5}
  cpu: {seeds: 5, sizes: [2500]}
  smoke: {sizes: [16]}
