package bedrock

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"

	"github.com/brood/brood/session/provider"
)

// An account is what has been looked up for one provider, each part on first use.
type account struct {
	readRegion sync.Once
	region     string
	// credentials renews itself. It is dropped when it fails, so that a new login is noticed.
	credentials atomic.Pointer[aws.CredentialsProvider]
}

// region returns the one that the settings, the environment or the AWS profile names.
func region(e *provider.Endpoint) string {
	if e.Region != "" {
		return e.Region
	}
	a := provider.State[account](e)
	a.readRegion.Do(func() {
		// A profile that cannot be read is reported when credentials are needed from it.
		profile, _ := config.LoadSharedConfigProfile(context.Background(), cmp.Or(e.Env("AWS_PROFILE"), "default"), func(o *config.LoadSharedConfigOptions) {
			o.ConfigFiles, o.CredentialsFiles = sharedFiles(e)
		})
		a.region = cmp.Or(profile.Region, "us-east-1")
	})
	return a.region
}

// sharedFiles follows the provider's environment, which the settings may have added to.
func sharedFiles(e *provider.Endpoint) (configs, credentials []string) {
	home, _ := os.UserHomeDir()
	dir := filepath.Join(cmp.Or(e.Env("HOME"), home), ".aws")
	return []string{cmp.Or(e.Env("AWS_CONFIG_FILE"), filepath.Join(dir, "config"))},
		[]string{cmp.Or(e.Env("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(dir, "credentials"))}
}

// authorize adds the API key, or else a Signature Version 4.
func authorize(e *provider.Endpoint, req *http.Request, body io.Reader) error {
	if e.APIKey != "" || e.On("CLAUDE_CODE_SKIP_BEDROCK_AUTH") {
		e.Bearer(req.Header)
		return nil
	}
	keys, err := credentials(req.Context(), e)
	if err != nil {
		return &provider.Error{
			Kind: provider.Unauthorized, Message: "no usable AWS credentials: " + err.Error(),
			Advice: "Set AWS_BEARER_TOKEN_BEDROCK or AWS_PROFILE, or run `aws sso login`.",
		}
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, body); err != nil {
		return err
	}
	return v4.NewSigner().SignHTTP(req.Context(), keys, req, hex.EncodeToString(sum.Sum(nil)), "bedrock", region(e), time.Now())
}

func credentials(ctx context.Context, e *provider.Endpoint) (aws.Credentials, error) {
	keys := aws.Credentials{AccessKeyID: e.Env("AWS_ACCESS_KEY_ID"), SecretAccessKey: e.Env("AWS_SECRET_ACCESS_KEY"), SessionToken: e.Env("AWS_SESSION_TOKEN")}
	if keys.HasKeys() {
		return keys, nil
	}
	a := provider.State[account](e)
	source := a.credentials.Load()
	if source == nil {
		loaded, err := config.LoadDefaultConfig(ctx, func(o *config.LoadOptions) error {
			o.Region, o.SharedConfigProfile, o.Logger = region(e), e.Env("AWS_PROFILE"), logging.Nop{}
			o.SharedConfigFiles, o.SharedCredentialsFiles = sharedFiles(e)
			if strings.EqualFold(e.Env("AWS_EC2_METADATA_DISABLED"), "true") {
				o.EC2IMDSClientEnableState = imds.ClientDisabled
			}
			return nil
		})
		if err != nil {
			return keys, err
		}
		// Sessions that start together share one source, and so one look-up.
		source = &loaded.Credentials
		a.credentials.CompareAndSwap(nil, source)
		source = cmp.Or(a.credentials.Load(), source)
	}
	keys, err := (*source).Retrieve(ctx)
	if err != nil && ctx.Err() == nil {
		a.credentials.CompareAndSwap(source, nil)
	}
	return keys, err
}
