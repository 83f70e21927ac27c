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
        load_balancing_weight: 8
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.1
                port_value: 27001
          load_balancing_weight: 9
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.24
                port_value: 27002
          load_balancing_weight: 6
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.8
                port_value: 27002
          load_balancing_weight: 1
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.239
                port_value: 27001
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: "\xE9-9"
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.113
                port_value: 27001
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: pod-12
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
        load_balancing_weight: 5
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.183
                port_value: 27001
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: Pod-1
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.197
                port_value: 27001
          load_balancing_weight: 6
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.120
                port_value: 27002
          load_balancing_weight: 3
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.73
                port_value: 27001
          load_balancing_weight: 10
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: "\xE9-10"
      - locality:
          zone: b
        load_balancing_weight: 8
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.108
                port_value: 27002
          load_balancing_weight: 1
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.64
                port_value: 27002
          load_balancing_weight: 6
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.45
                port_value: 27001
          load_balancing_weight: 5
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: pod-8
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.101
                port_value: 27001
          load_balancing_weight: 4
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: pod-11
    load_balancing_policy:
      policies:
      - typed_extension_config:
          name: envoy.load_balancing_policies.maglev
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.load_balancing_policies.maglev.v3.Maglev
