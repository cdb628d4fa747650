kinds:
  gaussian:
    _target_: wbm.noise.Gaussian
    sigma: ${sigma}
    fraction: ${noise.fraction}
    unit: ${noise.unit}
