# CTest reads this once it has listed the tests of shadercache-tests. As in CMakeLists.txt, those that
# compute for long take two slots and start first.
set(long_tests ${shadercache-tests_TESTS})
list(FILTER long_tests INCLUDE REGEX "^(CorpusTest|SelfTestTest[.]Every|ProofTest[.]NearlyAll)")
set_tests_properties(${long_tests} PROPERTIES PROCESSORS 2 COST 100)

# The longest takes a third of the whole run.
list(FILTER long_tests INCLUDE REGEX "NearlyAllAreProvedAndPassOnTheDevice")
set_tests_properties(${long_tests} PROPERTIES COST 200)
