node:
  id: test
  cluster: test
admin:
  address:
    socket_address:
      address: 127.200.2.1
      port_value: 27901
static_resources:
  listeners:
  - address:
      socket_address:
        address: 127.200.2.1
        port_value: 27080
    enable_reuse_port: false
    additional_addresses: []
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          '@type': type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: http
          http_filters:
          - name: envoy.filters.http.router
            typed_config:
              '@type': type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
          route_config:
            virtual_hosts:
            - name: all
              domains:
              - '*'
              routes:
              - match:
                  prefix: /
                route:
                  cluster: cache
                  timeout: 120s
                  hash_policy:
                  - header:
                      header_name: key
  clusters:
  - name: cache
    connect_timeout: 120s
    load_assignment:
      cluster_name: cache
      endpoints:
      - locality:
          zone: c
        load_balancing_weight: 7
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.52
                port_value: 27002
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: pod-0
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.129
                port_value: 27001
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: Pod-3
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.148
                port_value: 27002
          load_balancing_weight: 1
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.120
                port_value: 27002
          load_balancing_weight: 1
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.57
                port_value: 27001
          load_balancing_weight: 1
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.143
                port_value: 27001
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: "\xE9-15"
      - priority: 1
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.164
                port_value: 27002
          load_balancing_weight: 1
      - locality:
          zone: a
        load_balancing_weight: 8
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.22
                port_value: 27002
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: "\xE9-1"
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.29
                port_value: 27001
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: "\xE9-4"
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.64
                port_value: 27002
          load_balancing_weight: 1
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.99
                port_value: 27001
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: Pod-10
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.66
                port_value: 27002
          load_balancing_weight: 1
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.232
                port_value: 27002
          load_balancing_weight: 1
      - locality:
          zone: b
        load_balancing_weight: 1
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.169
                port_value: 27001
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: "\xE9-2"
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.1
                port_value: 27001
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: Pod-5
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.73
                port_value: 27001
          load_balancing_weight: 1
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.127
                port_value: 27001
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: Pod-11
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.115
                port_value: 27001
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: "\xE9-14"
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.71
                port_value: 27001
          load_balancing_weight: 1
    load_balancing_policy:
      policies:
      - typed_extension_config:
          name: envoy.load_balancing_policies.ring_hash
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.load_balancing_policies.ring_hash.v3.RingHash
            hash_function: 2
