# Replace this channel with your own, and then run:
#
#   sudo sluice check /etc/sluice
#   sudo systemctl enable --now sluice
#
# The manual is in /usr/share/doc/sluice.
channels:
  example:
    enabled: false
    source:
      mllp: {listen: "127.0.0.1:2575"}
    destinations:
      lab:
        mllp: {address: "lab.example.org:2575"}
