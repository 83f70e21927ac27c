"""Certificates for servers that speak TLS."""
import os
import subprocess


def certify(name, *options):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-subj", f"/CN={name}",
                    "-keyout", f"{name}.key", "-out", f"{name}.pem", *options],
                   check=True, capture_output=True)
    return os.path.abspath(f"{name}.pem"), os.path.abspath(f"{name}.key")


def certificates(names):
    """The authority's, and the server's with its key. It also writes client.pem and client.key."""
    authority, key = certify("ca")
    signed = ("-CA", authority, "-CAkey", key, "-addext", "basicConstraints=CA:FALSE")
    certify("client", *signed)
    return authority, *certify("server", *signed, "-addext", f"subjectAltName={names}")
