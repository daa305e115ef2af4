# What ./run installs from conda-forge. The Python packages are listed in pyproject.toml.
name: gr-resdoa
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - gnuradio-core=3.10.11
  - gnuradio-grc
  - gnuradio-qtgui
  - gnuradio-uhd
  - gnuradio-zeromq
  - qwt ==6.3.0 h7c222af_0  # [x86_64] the solver would pick a Qt 6 build, on which the first Qt sink aborts
  - numba
  - scipy
  - matplotlib-base
  - pyqtgraph
  - cmake
  - ninja
