# Writes OUTPUT, a C++ file with the text of every .cl file in FOLDER.
file(GLOB files ${FOLDER}/*.cl)
set(entries "")
foreach(path IN LISTS files)
  get_filename_component(name ${path} NAME)
  file(READ ${path} text)
  string(APPEND entries "{\"${name}\", R\"tenon(${text})tenon\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"sources.hpp\"

std::span<const tenon::opencl::SourceFile> tenon::opencl::source_files() {
static constexpr SourceFile kFiles[] = {
${entries}};
return kFiles;
}
")
