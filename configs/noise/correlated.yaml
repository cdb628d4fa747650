kinds:
  correlated:
    _target_: wbm.noise.Correlated
    sigma: ${sigma}
    fraction: ${noise.fraction}
    unit: ${noise.unit}
    alpha: ${noise.alpha}
