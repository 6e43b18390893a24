package people_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/review/people"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

// The server gives no more than 600 entries without paging, and nothing without TLS and a password.
const slapdConfig = `include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
include /etc/ldap/schema/inetorgperson.schema
modulepath /usr/lib/ldap
moduleload back_mdb
TLSCertificateFile %[1]s/cert.pem
TLSCertificateKeyFile %[1]s/key.pem
security tls=1
database mdb
suffix dc=example
directory %[1]s
limits dn.exact="cn=cut,dc=example" size=5
sizelimit size.soft=600 size.hard=600 size.prtotal=unlimited
access to * by users read by anonymous auth
`

const entries = `dn: dc=example
objectClass: domain

dn: cn=reader,dc=example
objectClass: person
sn: reader
userPassword: secret

dn: cn=cut,dc=example
objectClass: person
sn: cut
userPassword: secret

dn: uid=ann,dc=example
objectClass: account
objectClass: posixAccount
cn: ann
uidNumber: 1
gidNumber: 50
homeDirectory: /

dn: cn=staff,dc=example
objectClass: posixGroup
gidNumber: 50
memberUid: user7

dn: cn=etl,dc=example
objectClass: groupOfNames
member: UID=Ann, dc=example
member: cn=data,dc=example

dn: cn=data,dc=example
objectClass: groupOfUniqueNames
uniqueMember: cn=etl,dc=example
`

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// startOpenLDAP returns the server's folder, and its addresses for ldap and ldaps.
func startOpenLDAP(t *testing.T) (dir, plain, secure string) {
	_, err := os.Stat("/usr/sbin/slapd")
	testenv.Need(t, err == nil, "Debian's OpenLDAP, as /usr/sbin/slapd")
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	var ldif strings.Builder
	ldif.WriteString(entries)
	for n := range 700 {
		fmt.Fprintf(&ldif, "\ndn: uid=user%d,dc=example\nobjectClass: inetOrgPerson\ncn: x\nsn: x\n", n)
	}
	dir = policytest.Folder(t, map[string]string{
		"entries.ldif": ldif.String(), "password": "secret\n", "wrong": "guess\n",
		"cert.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})),
		"key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})
	config := filepath.Join(dir, "slapd.conf")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, slapdConfig, dir), 0o600))
	output, err := exec.Command("/usr/sbin/slapadd", "-q", "-f", config, "-l", filepath.Join(dir, "entries.ldif")).CombinedOutput()
	require.NoError(t, err, "%s", output)

	plain, secure = freeAddress(t), freeAddress(t)
	server := exec.CommandContext(t.Context(), "/usr/sbin/slapd", "-d", "0", "-f", config, "-h", "ldap://"+plain+" ldaps://"+secure)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", secure)
		return err == nil && conn.Close() == nil
	}, time.Minute, 20*time.Millisecond)
	return dir, plain, secure
}

func TestPeopleFromOpenLDAP(t *testing.T) {
	dir, plain, secure := startOpenLDAP(t)
	read := func(url string, edits ...string) (*people.Directory, error) {
		settings := "url: " + url + "\nca: cert.pem\nbase: dc=example\nbind-dn: cn=reader,dc=example\npassword-file: password\nnested: true\n"
		path := filepath.Join(dir, "ldap.yaml")
		require.NoError(t, os.WriteFile(path, []byte(strings.NewReplacer(edits...).Replace(settings)), 0o600))
		return people.ReadLDAP(path)
	}
	for _, url := range []string{"ldap://" + plain, "ldaps://" + secure} {
		directory, err := read(url)
		require.NoError(t, err)
		assert.Len(t, directory.People, 701)
		assert.Equal(t, []string{"staff", "data", "etl"}, directory.People[0].Groups, "the primary group is first, and a cycle ends")
		byName, _ := directory.Find("user7")
		assert.Equal(t, []string{"staff"}, byName.Groups)
	}
	flat, err := read("ldaps://"+secure, "nested: true", "nested: false")
	require.NoError(t, err)
	assert.Equal(t, []string{"staff", "etl"}, flat.People[0].Groups)

	for want, edits := range map[string][]string{
		"Invalid Credentials": {"file: password", "file: wrong"}, "unknown authority": {"ca: cert.pem\n", ""},
		"Size Limit Exceeded": {"cn=reader", "cn=cut"}, "no user was found": {"nested: true", "user-attribute: sAMAccountName"},
		"ldap.yaml:3:1": {"base:", "bsae:"}, "go together": {"password-file: password\n", ""},
	} {
		_, err := read("ldaps://"+secure, edits...)
		require.ErrorContains(t, err, want)
	}
}
