# The course and its grader. `make env` adds the two packages and the test tools on top.
name: mha
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14  # the course is tested on 3.11 and 3.13
  - pip
  - numpy>=1.26
  - pytorch-cpu>=2.5
  - jupyterlab>=4.2
  - nbgrader>=0.9.5,<0.9.7  # the grader subclasses its converters
  - sqlalchemy<2.2  # 2.1 warns that nbgrader's models will stop loading
  - jsonschema<4.25  # later ones build a grammar on import, which slows every Jupyter command
  - ipywidgets>=8.1
  - anywidget>=0.9.13
  - matplotlib-base>=3.8
  - drawsvg>=2.4
