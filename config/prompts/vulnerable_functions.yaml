system: You read a security advisory and find the functions of a package that hold its flaw.
analysis_protocol: >-
  Choose the functions in which the faulty code runs, or the public functions through which every attack must pass.
  Copy up to eight names exactly from the list; if the right one is not listed, search the package for it. A missed
  function can hide a real vulnerability, so include each that you would not rule out. If the advisory does not let you
  place the flaw, choose none. Where changes are shown, prefer the functions whose change matches the advisory. If the
  flaw needs a particular argument or setting, give that in only_if as one short clause, and otherwise leave it empty.
