# SPDX-License-Identifier: GPL-3.0-or-later
id: variable_resdoa_array
label: Antenna Array
category: '[resdoa]/Arrays'
flags: [show_id, python]

parameters:
  - id: shape
    label: Shape
    dtype: enum
    default: 'ula'
    options: ['ula', 'uca']
    option_labels: ['Line (ULA)', 'Circle (UCA)']
  - id: elements
    label: Elements
    dtype: int
    default: '8'
  - id: size
    label: Spacing or Radius
    dtype: string
    default: '0.5wl'
  - id: first
    label: Element 0 Is
    dtype: enum
    default: ':right'
    options: [':right', ':left']
    option_labels: ['Rightmost', 'Leftmost']
    hide: ${ 'none' if shape == 'ula' else 'all' }

asserts:
  - ${ (2 if shape == 'ula' else 3) <= elements <= 64 }
  - ${ size.strip().lower().endswith(('wl', 'm')) }

templates:
  imports: from gnuradio import resdoa
  var_make: |-
    self.${id} = ${id} = resdoa.parse_array('${shape}:%d:%s${first if shape == 'ula' else ''}' % (${elements}, ${size}))

value: ${ resdoa.parse_array('%s:%d:%s%s' % (shape, elements, size, first if shape == 'ula' else '')) }

documentation: |-
  The array's geometry, as a variable for the other blocks. Angles are degrees clockwise from forward, seen from
  above. A line lies across the forward direction. A circle has element 0 forward and is numbered clockwise. An
  array in metres follows the tuned frequency.

  Inputs:
      none.

  Outputs:
      none.

  Parameters:
      Shape: a uniform line or a uniform circle.
      Elements: number of antennas.
      Spacing or Radius: a line's distance between neighbours, or a circle's radius, with its unit: wl for
          wavelengths, or m, cm or mm.
      Element 0 Is: where a line starts, facing forward. The KrakenSDR's guide wires it leftmost.

file_format: 1
