# Writes OUTPUT, a C file that holds FILES, each named by its path below ROOT.
set(arrays "")
set(rows "")
set(number 0)
foreach(path ${FILES})
  file(RELATIVE_PATH name ${ROOT} ${path})
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char file${number}[] = {${bytes}0};\n")
  string(APPEND rows "    {\"${name}\", (const char *)file${number}, sizeof file${number} - 1},\n")
  math(EXPR number "${number} + 1")
endforeach()
file(WRITE ${OUTPUT} "#include \"base/embedded.h\"\n${arrays}"
     "const wf_embedded wf_embedded_files[] = {\n${rows}    {0, 0, 0}};\n")
