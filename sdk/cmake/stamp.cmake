# Writes OUTPUT, a C or C++ file that defines tenon_plugin_build as a hash of the files listed in LIST.
# Only their contents count, so the same sources give the same hash on any machine.
file(STRINGS ${LIST} files ENCODING UTF-8)
set(hashes "")
foreach(path IN LISTS files)
  file(SHA256 ${path} hash)
  list(APPEND hashes ${hash})
endforeach()
list(SORT hashes)
string(SHA256 hash "${hashes}")
string(SUBSTRING ${hash} 0 16 hash)
file(WRITE ${OUTPUT} "#ifdef __cplusplus
extern \"C\"
#endif
const char tenon_plugin_build[] = \"${hash}\";
")
