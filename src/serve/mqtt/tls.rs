//! The certificates and key of the config, as a transport.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rumqttc::{TlsConfiguration, Transport};

use crate::config;

pub fn transport(settings: &config::Mqtt) -> Result<Transport> {
    let config::Mqtt { url, ca_file, cert_file, key_file, .. } = settings;
    if !url.tls {
        let has_files = ca_file.is_some() || cert_file.is_some() || key_file.is_some();
        ensure!(!has_files, "`mqtt.url` must be mqtts:// for a certificate to be used");
        return Ok(Transport::Tcp);
    }
    let read = |path: &Path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let mut tls = native_tls::TlsConnector::builder();
    if let Some(path) = ca_file {
        let authorities = native_tls::Certificate::stack_from_pem(&read(path)?).ok().filter(|found| !found.is_empty());
        for authority in
            authorities.with_context(|| format!("{} has no PEM certificate (`mqtt.ca_file`)", path.display()))?
        {
            tls.add_root_certificate(authority);
        }
        tls.disable_built_in_roots(true);
    }
    match (cert_file, key_file) {
        (Some(certificate), Some(config::SecretFile(key))) => {
            // native-tls takes only PKCS #8, and keys are often saved in the older forms.
            let parsed = openssl::pkey::PKey::private_key_from_pem_passphrase(&read(key)?, b"");
            let parsed = parsed
                .ok()
                .with_context(|| format!("{} is not an unencrypted PEM key (`mqtt.key_file`)", key.display()))?;
            let identity = native_tls::Identity::from_pkcs8(&read(certificate)?, &parsed.private_key_to_pem_pkcs8()?);
            tls.identity(
                identity
                    .with_context(|| format!("{} has no PEM certificate (`mqtt.cert_file`)", certificate.display()))?,
            );
        }
        (None, None) => {}
        _ => bail!("give both `mqtt.cert_file` and `mqtt.key_file`, or neither"),
    }
    let tls = tls.build().context("cannot set up TLS; check that `mqtt.key_file` is the key of `mqtt.cert_file`")?;
    Ok(Transport::Tls(TlsConfiguration::NativeConnector(tls)))
}
