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
    options: ['ula', 'uca', 'grid', 'custom', 'file']
    option_labels: ['Line (ULA)', 'Circle (UCA)', 'Rectangular Grid', 'List of Positions', 'From a File']
  - id: elements
    label: Elements
    dtype: int
    default: '8'
    hide: ${ 'none' if shape in ('ula', 'uca') else 'all' }
  - id: rows
    label: Rows
    dtype: int
    default: '2'
    hide: ${ 'none' if shape == 'grid' else 'all' }
  - id: columns
    label: Columns
    dtype: int
    default: '2'
    hide: ${ 'none' if shape == 'grid' else 'all' }
  - id: size
    label: Spacing or Radius
    dtype: string
    default: '0.5wl'
    hide: ${ 'none' if shape in ('ula', 'uca', 'grid') else 'all' }
  - id: first
    label: Element 0 Is
    dtype: enum
    default: ':right'
    options: [':right', ':left']
    option_labels: ['Rightmost', 'Leftmost']
    hide: ${ 'none' if shape in ('ula', 'grid') else 'all' }
  - id: positions
    label: Positions
    dtype: raw
    default: '[(0, 0), (0.3, 0), (0, 0.3)]'
    hide: ${ 'none' if shape == 'custom' else 'all' }
  - id: unit
    label: Unit
    dtype: enum
    default: 'm'
    options: ['m', 'cm', 'mm', 'wl']
    option_labels: ['Metres', 'Centimetres', 'Millimetres', 'Wavelengths']
    hide: ${ 'none' if shape == 'custom' else 'all' }
  - id: path
    label: File
    dtype: file_open
    default: ''
    hide: ${ 'none' if shape == 'file' else 'all' }

asserts:
  - ${ shape not in ('ula', 'uca') or (2 if shape == 'ula' else 3) <= elements <= 64 }
  - ${ shape != 'grid' or 2 <= rows * columns <= 64 }
  - ${ shape != 'custom' or 2 <= len(positions) <= 64 }
  - ${ shape != 'file' or path.strip().lower().endswith(('.yaml', '.yml')) }
  - ${ shape in ('custom', 'file') or size.strip().lower().endswith(('wl', 'm', 'in')) }

templates:
  imports: from gnuradio import resdoa
  var_make: |-
    % if shape == 'file':
    self.${id} = ${id} = resdoa.parse_array(${path})
    % elif shape == 'custom':
    self.${id} = ${id} = resdoa.parse_array('custom:%s:${unit}' % ';'.join(','.join(map(str, point)) for point in ${positions}))
    % elif shape == 'grid':
    self.${id} = ${id} = resdoa.parse_array('grid:%dx%d:%s${first}' % (${rows}, ${columns}, ${size}))
    % else:
    self.${id} = ${id} = resdoa.parse_array('${shape}:%d:%s${first if shape == 'ula' else ''}' % (${elements}, ${size}))
    % endif

value: >-
  ${ resdoa.parse_array(path if shape == 'file'
  else 'custom:%s:%s' % (';'.join(','.join(map(str, point)) for point in positions), unit) if shape == 'custom'
  else 'grid:%dx%d:%s%s' % (rows, columns, size, first) if shape == 'grid'
  else '%s:%d:%s%s' % (shape, elements, size, first if shape == 'ula' else '')) }

documentation: |-
  The array, as a variable for the other blocks. Angles are degrees clockwise from forward, seen from above. A line lies across the forward direction. A circle has element 0 forward and is numbered clockwise. A grid lies level and is numbered along its rear row first. An array in metres follows the tuned frequency.

  Inputs:
  • none.

  Outputs:
  • none.

  Parameters:
  • Shape: a uniform line, circle or grid, any positions, or an array file.
  • Elements: number of antennas in a line or circle.
  • Rows: a grid's rows, from the rear to the front.
  • Columns: antennas in each row.
  • Spacing or Radius: the distance between neighbours, or a circle's radius, with its unit: wl for wavelengths, or m, cm, mm or in. A grid may have two, between rows and between columns, such as 10x15cm.
  • Element 0 Is: where a line or row starts, facing forward. The KrakenSDR's guide wires a line leftmost.
  • Positions: (x, y) or (x, y, z) for each antenna in channel order, with +x forward, +y left and +z up.
  • Unit: of the positions.
  • File: an array file, such as Antenna Sweep writes, with any measured response. Give its full path.

file_format: 1
