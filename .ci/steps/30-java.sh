# Maven and a JDK, for the adapter and for the stock ResourceManager that the
# differential test asks during go test.
need_debian mvn maven
need_debian javac default-jdk-headless
export AUTHZD_TEST_ORACLE=$PWD/yarn/oracle
