add_library(limber_warnings INTERFACE)
# Designated initialisers leave members out on purpose, and g++ 12 takes the alternatives that a moved variant
# does not hold for uninitialised.
target_compile_options(limber_warnings INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor -Woverloaded-virtual
  -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized> $<$<BOOL:${LIMBER_WERROR}>:-Werror>)

# limber_layer(NAME [USES layer...] [LINKS library...])
#
# Builds the folder NAME, except its main.cpp, as the library limber_NAME. Each layer's headers are reached
# through a folder that holds nothing else, so including a layer that is not in USES does not compile.
function(limber_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LINKS")
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  set(include_root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${folder} ${include_root}/${name} SYMBOLIC)

  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.hpp)
  list(REMOVE_ITEM sources ${folder}/main.cpp)
  list(TRANSFORM layer_USES PREPEND limber_)

  add_library(limber_${name} STATIC ${sources})
  set_target_properties(limber_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(limber_${name} PUBLIC ${include_root})
  target_link_libraries(limber_${name} PUBLIC ${layer_USES} PRIVATE ${layer_LINKS} limber_warnings)
endfunction()
