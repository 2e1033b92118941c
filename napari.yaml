name: napari-divmbest
display_name: DivMBest
visibility: public
categories: [Annotation, Image Processing, Measurement, Segmentation]
contributions:
  commands:
    - id: napari-divmbest.widget
      title: Diverse Segmentation
      python_name: napari_divmbest.gui.widget:DiverseSegmentation
    - id: napari-divmbest.micrograph
      title: Open a micrograph with scribbles
      python_name: napari_divmbest.gui.contributions:micrograph
    - id: napari-divmbest.photo
      title: Open a photo with scribbles
      python_name: napari_divmbest.gui.contributions:photo
    - id: napari-divmbest.nuclei
      title: Open nuclei to count, with scribbles
      python_name: napari_divmbest.gui.contributions:nuclei
    - id: napari-divmbest.read_project
      title: Open a DivMBest project
      python_name: napari_divmbest.gui.contributions:project_reader
  widgets:
    - command: napari-divmbest.widget
      display_name: Diverse Segmentation
  sample_data:
    - command: napari-divmbest.micrograph
      key: micrograph
      display_name: Micrograph with scribbles
    - command: napari-divmbest.photo
      key: photo
      display_name: Photo with scribbles
    - command: napari-divmbest.nuclei
      key: nuclei
      display_name: Nuclei to count, with scribbles
  readers:
    - command: napari-divmbest.read_project
      filename_patterns: ["*.divmbest"]
      accepts_directories: false
  menus:
    napari/layers/segment:
      - command: napari-divmbest.widget
