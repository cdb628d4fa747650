kinds:
  cauchy:
    _target_: wbm.noise.Cauchy
    sigma: ${sigma}
    fraction: ${noise.fraction}
    unit: ${noise.unit}
