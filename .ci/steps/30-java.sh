# Maven and a JDK, for the adapter and for the stock ResourceManager and the
# Ranger engine that the differential tests ask during go test.
need_debian mvn maven
need_debian javac default-jdk-headless
export AUTHZD_TEST_ORACLE=$PWD/yarn/oracle AUTHZD_TEST_RANGER=$PWD/yarn/ranger/run
