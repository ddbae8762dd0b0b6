# No key belongs in this file. Set the variable, or repeat the entry in conf/local/credentials.yml.
vlm_endpoint:
  api_key: ${oc.env:DRIVECAP_API_KEY,null}
