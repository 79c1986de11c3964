import pulumi

from sdks import random, tls


class Identity(pulumi.ComponentResource):
    """What one service needs to prove who it is."""

    def __init__(self, name: str, domain: str):
        super().__init__("example:index:Identity", name)
        child = pulumi.ResourceOptions(parent=self)
        pet = random.Pet(name, child, prefix=name)
        key = tls.PrivateKey(name, child, algorithm="ED25519")
        self.host = pulumi.Output.concat(pet.id, ".", domain)
        self.certificate = tls.SelfSignedCert(
            name,
            child,
            private_key_pem=key.private_key_pem,
            subject={"common_name": self.host},
            dns_names=[self.host],
            validity_period_hours=24 * 90,
            allowed_uses=["digital_signature", "server_auth"],
        ).cert_pem
        public_key = tls.get_public_key_output(pulumi.InvokeOptions(parent=self), private_key_pem=key.private_key_pem)
        # What is computed from a secret is secret too, unless the program says otherwise.
        self.fingerprint = pulumi.Output.unsecret(public_key.public_key_fingerprint_sha256)
        self.password = random.Password(name, child, length=24).result
        self.register_outputs({})


domain = pulumi.Config().require("domain")
identities = [Identity(name, domain) for name in ["api", "web"]]

pulumi.export("hosts", [each.host for each in identities])
pulumi.export("fingerprints", [each.fingerprint for each in identities])
pulumi.export("passwords", [each.password for each in identities])
