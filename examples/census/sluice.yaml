# Each night's census.csv comes from an SFTP server into the table of schema.sql.
# A row that cannot be read, or that the database refuses, waits in the error
# queue while the others go on.
#
#   export SFTP_KEY=~/.ssh/id_ed25519 SFTP_HOST_KEY="$(ssh-keyscan -t ed25519 127.0.0.1)"
#   sluice test
#   sluice run
channels:
  census:
    format: csv
    source:
      sftp:
        address: ${SFTP_ADDRESS:-127.0.0.1:22}
        username: ${SFTP_USER:-sluice}
        private_key: ${SFTP_KEY}
        host_key: ${SFTP_HOST_KEY}
        dir: ${SFTP_DIR:-outgoing}
        pattern: census.csv
        poll: ${SFTP_POLL:-1m}
        stable_for: ${SFTP_STABLE_FOR:-30s}
    index: {patient: mrn}
    destinations:
      warehouse:
        sql:
          url: ${WAREHOUSE_URL:-postgres://sluice@127.0.0.1/warehouse}
          # ON CONFLICT makes a repeat after a crash harmless.
          statement: |
            INSERT INTO census (night, mrn, name, ward)
            VALUES ({{night}}, {{mrn}}, {{name}}, {{ward}})
            ON CONFLICT (night, mrn) DO UPDATE SET name = excluded.name, ward = excluded.ward
