cmake_minimum_required(VERSION 3.18)
project(napari_divmbest LANGUAGES C)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

option(CHECKED "Build with bounds checks, AddressSanitizer and UBSan" OFF)
if(CHECKED)
  set(bounds True)
  add_compile_options(-g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
else()
  set(bounds False)
endif()

if(NOT MSVC)  # A square root that may set errno keeps its loop from being vectorised.
  add_compile_options(-fno-math-errno)
endif()

file(GLOB modules CONFIGURE_DEPENDS cython_ext/*.pyx)
file(GLOB headers CONFIGURE_DEPENDS cython_ext/*.pxd)
# Cython finds the declarations of a compiled module by that module's full name.
foreach(name layout network)
  configure_file(cython_ext/${name}.pxd include/napari_divmbest/_ext/${name}.pxd COPYONLY)
endforeach()
file(TOUCH ${CMAKE_BINARY_DIR}/include/napari_divmbest/_ext/__init__.pxd)

# Cython's own support code is compiled once. It is several times the size of most kernels.
add_custom_command(
  OUTPUT support.c
  COMMAND Python::Interpreter -m cython -3 --generate-shared=support.c
  VERBATIM)
python_add_library(support MODULE support.c WITH_SOABI)
install(TARGETS support DESTINATION napari_divmbest/_ext)

foreach(source ${modules})
  get_filename_component(name ${source} NAME_WE)
  add_custom_command(
    OUTPUT ${name}.c
    COMMAND Python::Interpreter -m cython -3 ${source} -o ${name}.c
            -I include -I ${CMAKE_SOURCE_DIR}/cython_ext
            --module-name napari_divmbest._ext.${name} --shared napari_divmbest._ext.support
            -X boundscheck=${bounds},initializedcheck=${bounds},wraparound=False,cdivision=True
    DEPENDS ${source} ${headers}
    VERBATIM)
  python_add_library(${name} MODULE ${name}.c WITH_SOABI)
  install(TARGETS ${name} DESTINATION napari_divmbest/_ext)
endforeach()

install(FILES napari.yaml DESTINATION napari_divmbest)
