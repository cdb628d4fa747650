kinds:
  mispair:
    _target_: wbm.noise.Mispair
    fraction: ${noise.fraction}
    scope: ${noise.scope}
