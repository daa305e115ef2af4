# SPDX-License-Identifier: GPL-3.0-or-later
# Serves both `cmake --install` and `pip install .`. There is nothing to compile.
cmake_minimum_required(VERSION 3.18)
project(gr-resdoa LANGUAGES NONE)

if(SKBUILD)
  set(GR_PYTHON_DIR .)
  set(DATA_DIR ${SKBUILD_DATA_DIR}/share)
else()
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  # Unless told otherwise, install where this Python already looks, which is beside its GNU Radio.
  execute_process(
    COMMAND ${Python3_EXECUTABLE} -c "import sysconfig as s; print(s.get_path('data'), s.get_path('purelib'), sep=';', end='')"
    OUTPUT_VARIABLE PYTHON_PATHS)
  list(GET PYTHON_PATHS 0 PYTHON_PREFIX)
  list(GET PYTHON_PATHS 1 PYTHON_PACKAGES)
  if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT)
    set(CMAKE_INSTALL_PREFIX ${PYTHON_PREFIX} CACHE PATH "Where to install" FORCE)
  endif()
  file(RELATIVE_PATH PACKAGES_IN_PREFIX ${PYTHON_PREFIX} ${PYTHON_PACKAGES})
  set(GR_PYTHON_DIR ${PACKAGES_IN_PREFIX} CACHE STRING "Python packages, relative to the prefix")
  set(DATA_DIR share)

  # The list is pyproject.toml's own, so that the two cannot differ.
  execute_process(
    COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/tools/missing_packages.py
    OUTPUT_VARIABLE MISSING OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(MISSING)
    message(WARNING "Python packages are missing. Install them with\n  ${Python3_EXECUTABLE} -m pip install ${MISSING}")
  endif()
  configure_file(apps/resdoa.in resdoa @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/resdoa DESTINATION bin)
endif()

set(PACKAGE_DIR ${GR_PYTHON_DIR}/gnuradio/resdoa)
install(DIRECTORY python/resdoa/ DESTINATION ${PACKAGE_DIR} PATTERN __pycache__ EXCLUDE PATTERN models EXCLUDE)
install(DIRECTORY models DESTINATION ${PACKAGE_DIR} PATTERN checkpoint.npz EXCLUDE)
install(DIRECTORY grc/ DESTINATION ${DATA_DIR}/gnuradio/grc/blocks)
install(DIRECTORY examples/ DESTINATION ${DATA_DIR}/gnuradio/examples/resdoa FILES_MATCHING PATTERN *.grc)
install(FILES MANIFEST.yml DESTINATION ${DATA_DIR}/gnuradio/manifests RENAME resdoa.yml)
